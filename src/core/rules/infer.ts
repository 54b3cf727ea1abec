import { type Macro, macroOf, type Node, operandsOf, textOf } from '../../lib/cel/syntax.ts';
import { fromLibrary, kindOf } from '../../lib/cel/values.ts';
import { asText } from '../../lib/coerce.ts';
import { stringifyJson } from '../../lib/json.ts';
import { didYouMean } from '../../lib/suggest.ts';
import { admits, ANY, fieldNames, fieldOf, itemOf, kindsOf, listOf, ofKind, type Shape } from './shapes.ts';

export type Shapes = ReadonlyMap<string, Shape>;

const BOOL = ofKind('bool');
const RETURNS = new Map([
  ...['size', 'sum', 'int', 'uint', 'double'].map((name) => [name, ofKind('number')] as const),
  ...['has', 'matches', 'contains', 'startsWith', 'endsWith'].map((name) => [name, BOOL] as const),
  ...(['string', 'timestamp', 'duration'] as const).map((name) => [name, ofKind(name)] as const),
]);

function literalsOf(node: Node): unknown[] {
  if (node.op === 'list') return node.args.flatMap((item) => (item.op === 'value' ? literalsOf(item) : []));
  return node.op === 'value' ? [fromLibrary(node.args)] : [];
}

function choices(given: unknown, known: string[]): string {
  const listed = known.length > 0 && known.length <= 12 ? ` Expected one of: ${known.join(', ')}.` : '';
  return didYouMean(asText(given), known) || listed;
}

/**
 * Narrows the variables' shapes, given that `node` came out as `outcome`: after `c.tool == "x"`, `c.args` are that
 * tool's.
 */
function narrowed(shapes: Shapes, node: Node, outcome: boolean): Shapes {
  if (node.op === (outcome ? '&&' : '||'))
    return node.args.reduce((known, side) => narrowed(known, side, outcome), shapes);
  if (node.op === '!_') return narrowed(shapes, node.args, !outcome);
  if (node.op !== (outcome ? '==' : '!=') && !(node.op === 'in' && outcome)) return shapes;
  const [left, right] = node.args;
  const values = literalsOf(right);
  if (left.op !== '.' || left.args[0].op !== 'id' || values.length === 0) return shapes;
  const [{ args: variable }, field] = left.args;
  const forms = shapes.get(variable)?.filter((form) => values.some((value) => admits(fieldOf([form], field), value)));
  return forms?.length ? new Map(shapes).set(variable, forms) : shapes;
}

/** Infers the shape of an expression from the schemas of its variables, and notes what could never work or match. */
export class Inference {
  readonly problems = new Set<string>();

  shapeOf(node: Node, shapes: Shapes): Shape {
    const loop = macroOf(node);
    if (loop) return this.#macro(loop, shapes);
    switch (node.op) {
      case 'value':
        return ofKind(kindOf(fromLibrary(node.args)));
      case 'id':
        return shapes.get(node.args) ?? ANY;
      case '.':
      case '.?':
        return this.#field(node.args[0], this.shapeOf(node.args[0], shapes), node.args[1]);
      case '&&':
      case '||':
        this.condition(node.args[0], shapes);
        return this.condition(node.args[1], narrowed(shapes, node.args[0], node.op === '&&'));
      case '!_':
        return this.condition(node.args, shapes);
      case '?:': {
        const [test, ...branches] = node.args;
        this.condition(test, shapes);
        return branches.flatMap((branch, index) => this.shapeOf(branch, narrowed(shapes, test, index === 0)));
      }
      default:
        return this.#operation(
          node,
          operandsOf(node).map((operand) => this.shapeOf(operand, shapes)),
        );
    }
  }

  condition(node: Node, shapes: Shapes): Shape {
    const kinds = kindsOf(this.shapeOf(node, shapes));
    if (kinds && !kinds.includes('bool')) this.problems.add(`${textOf(node)} is never true or false.`);
    return BOOL;
  }

  #operation(node: Node, operands: Shape[]): Shape {
    const [left = ANY, right = ANY] = operands;
    const [first, second] = operandsOf(node) as [Node, Node];
    switch (node.op) {
      case '[]':
      case '[?]':
        if (second.op === 'value' && typeof second.args === 'string') return this.#field(first, left, second.args);
        return kindsOf(left)?.some((kind) => kind === 'list' || kind === 'map')
          ? [...itemOf(left), ...fieldOf(left)]
          : ANY;
      case 'list':
        return listOf(operands.length > 0 ? operands.flat() : ANY);
      case 'call':
      case 'rcall':
        if (second?.op === 'value' && typeof second.args === 'string')
          this.#possibleText(first, left, node.args[0], second.args);
        return RETURNS.get(node.args[0]) ?? ANY;
      case '==':
      case '!=':
        this.#sameKind(node, left, right);
        if (second.op === 'value') this.#possible(first, left, second);
        if (first.op === 'value') this.#possible(second, right, first);
        return BOOL;
      case '<':
      case '<=':
      case '>':
      case '>=':
        this.#sameKind(node, left, right);
        return BOOL;
      case 'in':
        if (second.op === 'list') this.#possible(first, left, second);
        else if (first.op === 'value' && typeof first.args === 'string' && kindsOf(right)?.join() === 'map')
          this.#field(second, right, first.args);
        else if (kindsOf(right)?.join() === 'list') this.#sameKind(node, left, itemOf(right));
        return BOOL;
      default:
        return operands.length > 0 && operands.every((operand) => kindsOf(operand)?.join() === 'number')
          ? ofKind('number')
          : ANY;
    }
  }

  #macro({ name, variable, range, body }: Macro, outer: Shapes): Shape {
    const source = this.shapeOf(range, outer);
    const items = [...itemOf(source), ...(fieldOf(source).length > 0 ? ofKind('string') : [])];
    if (items.length === 0 && name !== 'bind') this.problems.add(`${textOf(range)} is not a list or a map.`);
    let shapes: Shapes = new Map(outer).set(variable, name === 'bind' ? source : items.length > 0 ? items : ANY);
    const [first, last] = [body[0], body.at(-1)] as [Node, Node];
    if (name === 'bind') return this.shapeOf(last, shapes);
    if (name !== 'map' || body.length > 1) {
      this.condition(first, shapes);
      shapes = narrowed(shapes, first, true);
    }
    if (name === 'map') return listOf(this.shapeOf(last, shapes));
    return name === 'filter' ? listOf(shapes.get(variable) ?? ANY) : BOOL;
  }

  #field(holder: Node, shape: Shape, name: string): Shape {
    const field = fieldOf(shape, name);
    const names = fieldNames(shape);
    // Even where other fields are allowed, a name that is nearly a known one is taken for a typo.
    const isTypo = !names.includes(name) && shape.every(({ fields }) => fields) && didYouMean(name, names);
    if (field.length > 0 && !isTypo) return field;
    this.problems.add(`${textOf(holder)} has no field "${name}".${choices(name, names)}`);
    return ANY;
  }

  #sameKind(node: Node, left: Shape, right: Shape): void {
    const [ours, theirs] = [kindsOf(left), kindsOf(right)];
    if (ours?.length && theirs?.length && !ours.some((kind) => theirs.includes(kind)))
      this.problems.add(`${textOf(node)} compares a ${ours.join(' or ')} with a ${theirs.join(' or ')}.`);
  }

  #possibleText(node: Node, shape: Shape, method: string, part: string): void {
    if (method !== 'startsWith' && method !== 'endsWith' && method !== 'contains') return;
    const holds = (value: unknown): boolean => asText(value)[method === 'contains' ? 'includes' : method](part);
    if (shape.every(({ values }) => values && !values.some(holds)))
      this.problems.add(`${textOf(node)} never ${method.replace('With', ' with')} ${stringifyJson(part)}.`);
  }

  #possible(node: Node, shape: Shape, literals: Node): void {
    const known = [...new Set(shape.flatMap(({ values = [] }) => values.map(asText)))];
    if (known.length === 0 && literals.op !== 'list' && !shape.some(({ prefix }) => prefix)) return;
    for (const value of literalsOf(literals)) {
      if (value !== null && !admits(shape, value))
        this.problems.add(`${textOf(node)} is never ${stringifyJson(value)}.${choices(value, known)}`);
    }
  }
}
