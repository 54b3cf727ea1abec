import type { JsonObject } from '../json.ts';
import { didYouMean } from '../suggest.ts';
import { compilePattern, functionNamed, type CelOperation, operator } from './functions.ts';
import { type Macro, macroOf, type Node, operandsOf, someNode, textOf } from './syntax.ts';
import { equal, field, fromLibrary, kindOf, mapKey, member, PendingValue, resolved } from './values.ts';

/** Limits an evaluation, so that nested loops over a long list from a model cannot block the process. */
const MAX_STEPS = 5_000_000;

const TYPES = {
  ...{ int: 'number', uint: 'number', double: 'number', null_type: 'null' },
  ...{ bool: 'bool', string: 'string', bytes: 'bytes', list: 'list', map: 'map', type: 'type' },
};

const ALWAYS_BOOL = new Set(['&&', '||', '!_', '==', '!=', '<', '<=', '>', '>=', 'in']);

export interface Frame {
  variables: JsonObject;
  /** The values of the macros' variables, outermost first. */
  locals: unknown[];
  steps: number;
}

export interface NamesInScope {
  /** Left out, any name is taken for a variable. */
  variables?: readonly string[];
  locals: string[];
}

type Evaluator<T = unknown> = (frame: Frame) => T;

function spend(frame: Frame, steps: number): void {
  frame.steps += steps;
  if (frame.steps > MAX_STEPS) throw new Error(`it takes more than ${MAX_STEPS} steps`);
}

/**
 * Chooses between the errors of two clauses. A pending value wins, because it may still decide the result once it is
 * fetched.
 */
function errorToReport(first: unknown, second: unknown): unknown {
  return first === undefined || (second instanceof PendingValue && !(first instanceof PendingValue)) ? second : first;
}

function condition(node: Node, names: NamesInScope): Evaluator<boolean> {
  const run = compile(node, names);
  if (ALWAYS_BOOL.has(node.op)) return run as Evaluator<boolean>;
  return (frame) => {
    const value = run(frame);
    if (typeof value === 'boolean') return value;
    throw new Error(`${textOf(node)} is a ${kindOf(value)}, not true or false`);
  };
}

/**
 * `||` if `decisive` is true, and `&&` if it is false. In CEL, a side that decides the result hides an error on the
 * other side.
 */
function shortCircuit(left: Evaluator<boolean>, right: Evaluator<boolean>, decisive: boolean): Evaluator {
  return (frame) => {
    try {
      if (left(frame) === decisive) return decisive;
    } catch (first) {
      try {
        if (right(frame) === decisive) return decisive;
      } catch (second) {
        throw errorToReport(first, second);
      }
      throw first;
    }
    return right(frame);
  };
}

function macro({ name, variable, range, body }: Macro, names: NamesInScope): Evaluator {
  const slot = names.locals.length;
  const inner = { ...names, locals: [...names.locals, variable] };
  const source = compile(range, names);
  const give = name === 'map' || name === 'bind' ? compile(body.at(-1) as Node, inner) : undefined;
  const test = body.length > (give ? 1 : 0) ? condition(body[0] as Node, inner) : () => true;
  if (name === 'bind') {
    return (frame) => {
      frame.locals[slot] = source(frame);
      return give?.(frame);
    };
  }

  const itemsOf = (frame: Frame): unknown[] => {
    const value = source(frame);
    if (Array.isArray(value)) return value;
    if (kindOf(value) === 'map') return Object.keys(value as object);
    throw new Error(`${textOf(range)} is a ${kindOf(value)}, not a list or a map`);
  };
  if (name === 'all' || name === 'exists') {
    const decisive = name === 'exists';
    return (frame) => {
      let failure: unknown;
      for (const item of itemsOf(frame)) {
        spend(frame, failure ? 10 : 1);
        frame.locals[slot] = item;
        try {
          if (test(frame) === decisive) return decisive;
        } catch (error) {
          failure = errorToReport(failure, error);
        }
      }
      if (failure) throw failure as Error;
      return !decisive;
    };
  }
  return (frame) => {
    const kept: unknown[] = [];
    for (const item of itemsOf(frame)) {
      spend(frame, 1);
      frame.locals[slot] = item;
      if (test(frame)) kept.push(give ? give(frame) : item);
    }
    return name === 'exists_one' ? kept.length === 1 : kept;
  };
}

function variable(name: string, { variables, locals }: NamesInScope): Evaluator {
  const slot = locals.lastIndexOf(name);
  if (slot >= 0) return (frame) => frame.locals[slot];
  const kind = variables?.includes(name) ? undefined : member(TYPES, name);
  if (kind) return () => Symbol.for(kind as string);
  if (variables && !variables.includes(name))
    throw new Error(`there is no variable "${name}".${didYouMean(name, variables) || ` Use ${variables.join(', ')}.`}`);
  return (frame) => {
    if (!Object.hasOwn(frame.variables, name)) throw new Error(`${name} is missing`);
    return resolved(frame.variables[name]);
  };
}

function access(node: Node & { op: '.' | '.?' | '[]' | '[?]' }, names: NamesInScope, optional: boolean): Evaluator {
  const [of, key] = node.args;
  const holder = compile(of, names);
  const keyOf = typeof key === 'string' ? undefined : compile(key, names);
  let missing: Error | undefined;
  return (frame) => {
    const held = holder(frame);
    const value = keyOf ? member(held, keyOf(frame)) : field(held, key as string);
    if (value !== undefined || optional || held === undefined) return value;
    missing ??= new Error(`${textOf(node)} is missing`);
    throw missing;
  };
}

function applied(node: Node, operation: CelOperation, names: NamesInScope): Evaluator {
  const operands = operandsOf(node).map((operand) => compile(operand, names));
  const [left, right] = operands as [Evaluator, Evaluator];
  if (node.op === '==') return (frame) => equal(left(frame), right(frame));
  if (node.op === '!=') return (frame) => !equal(left(frame), right(frame));
  const { length } = operands;
  const searches = node.op === 'in';
  // Nearly every operation has one or two operands, so no array is allocated for those.
  const run: Evaluator = (frame) => {
    const a = length > 0 ? left(frame) : undefined;
    const b = length > 1 ? right(frame) : undefined;
    const rest = length > 2 ? operands.slice(2).map((operand) => operand(frame)) : undefined;
    if (searches && Array.isArray(b)) spend(frame, b.length);
    try {
      return rest ? operation(a, b, ...rest) : operation(a, b);
    } catch (cause) {
      if (cause instanceof PendingValue) throw cause;
      const values = [a, b, ...(rest ?? [])].slice(0, length);
      throw new Error(`${textOf(node)} cannot be worked out from this ${values.map(kindOf).join(' and ')}`, { cause });
    }
  };
  // An operation that reads no variable is evaluated once, here.
  if (someNode(node, ({ op }) => op === 'id')) return run;
  const constant = run({ variables: {}, locals: [], steps: 0 });
  return () => constant;
}

/** Turns a node into a closure. No error quotes a value, since the model reads them and may not see every value. */
export function compile(node: Node, names: NamesInScope): Evaluator {
  switch (node.op) {
    case 'value': {
      const value = fromLibrary(node.args);
      return () => value;
    }
    case 'id':
      return variable(node.args, names);
    case '.':
    case '[]':
    case '.?':
    case '[?]':
      return access(node, names, node.op.includes('?'));
    case '&&':
    case '||':
      return shortCircuit(condition(node.args[0], names), condition(node.args[1], names), node.op === '||');
    case '?:': {
      const test = condition(node.args[0], names);
      const [yes, no] = [compile(node.args[1], names), compile(node.args[2], names)];
      return (frame) => (test(frame) ? yes(frame) : no(frame));
    }
    case 'list': {
      const items = node.args.map((item) => compile(item, names));
      return (frame) => items.map((item) => item(frame));
    }
    case 'map': {
      const entries = node.args.map(([key, value]) => [compile(key, names), compile(value, names)] as const);
      return (frame) => Object.fromEntries(entries.map(([key, value]) => [mapKey(key(frame)), value(frame)]));
    }
    case 'call':
    case 'rcall': {
      const loop = macroOf(node);
      if (loop) return macro(loop, names);
      const [name] = node.args;
      const operands = operandsOf(node);
      const last = operands.at(-1);
      if (name === 'has') {
        if (last?.op !== '.' || operands.length > 1) throw new Error('has() takes one field, as in has(args.note).');
        const read = access(last, names, true);
        return (frame) => read(frame) !== undefined;
      }
      if (name === 'matches' && last?.op === 'value' && typeof last.args === 'string') compilePattern(last.args);
      return applied(node, functionNamed(name, operands.length, node.op === 'rcall'), names);
    }
    default:
      return applied(node, operator(node.op), names);
  }
}
