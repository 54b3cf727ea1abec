import type { ASTNode } from '@marcbachmann/cel-js';

export type Node = ASTNode;

const LOOPS = ['all/1', 'exists/1', 'exists_one/1', 'filter/1', 'map/1', 'map/2'];

/** `range.name(variable, ...body)`; or `cel.bind(variable, range, body)`, which names one value. */
export interface Macro {
  name: string;
  variable: string;
  range: Node;
  body: Node[];
}

export function macroOf(node: Node): Macro | undefined {
  if (node.op !== 'rcall') return;
  const [name, receiver, [first, ...body]] = node.args;
  if (first?.op !== 'id') return;
  if (LOOPS.includes(`${name}/${body.length}`)) return { name, variable: first.args, range: receiver, body };
  if (name === 'bind' && body.length === 2)
    return { name, variable: first.args, range: body[0] as Node, body: body.slice(1) };
}

export function operandsOf(node: Node): Node[] {
  switch (node.op) {
    case 'value':
    case 'id':
      return [];
    case '.':
    case '.?':
      return [node.args[0]];
    case 'call':
      return node.args[1];
    case 'rcall':
      return [node.args[1], ...node.args[2]];
    case 'map':
      return node.args.flat();
    default:
      return [node.args].flat();
  }
}

export function someNode(node: Node, test: (node: Node) => boolean): boolean {
  return test(node) || operandsOf(node).some((operand) => someNode(operand, test));
}

/** The node as it was written, on one short line. */
export function textOf({ input, start, end }: Node): string {
  const text = input.slice(start, end).replace(/\s+/g, ' ');
  return text.length > 80 ? `${text.slice(0, 79)}…` : text;
}
