import { ParseError } from '@marcbachmann/cel-js';
import type { JsonObject } from '../json.ts';
import { compile } from './compile.ts';
import { library } from './functions.ts';
import type { Node } from './syntax.ts';
import { toJson } from './values.ts';

export interface Expression {
  /** JSON values in, and a `Date` for a timestamp; a JSON value out. Throws if there is no answer. */
  (variables: JsonObject): unknown;
  /** The value as another expression would see it, where a timestamp is still a timestamp. */
  raw(variables: JsonObject): unknown;
  ast: Node;
}

function parse(source: string): Node {
  try {
    return library.parse(source).ast;
  } catch (cause) {
    if (!(cause instanceof ParseError)) throw cause;
    const rest = source.slice(cause.range?.start ?? 0).replace(/\s+/g, ' ');
    const place = rest.trim() ? `at "${rest.slice(0, 30).trim()}"` : 'at its end';
    throw new Error(`this is not valid CEL ${place}: ${cause.summary}.`, { cause });
  }
}

/**
 * Compiles CEL once. The syntax and most functions are the library's. Operators are evaluated here, because the
 * library keeps integers and doubles apart, which JSON does not, and adds money in binary.
 *
 * Throws on bad syntax, an unknown function, or a variable that is not among `variables`, if those are given.
 */
export function compileExpression(source: string, variables?: readonly string[]): Expression {
  const ast = parse(source);
  const run = compile(ast, { variables, locals: [] });
  const raw = (given: JsonObject): unknown => run({ variables: given, locals: [], steps: 0 }) ?? null;
  return Object.assign((given: JsonObject) => toJson(raw(given)), { raw, ast });
}
