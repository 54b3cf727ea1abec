import { isInteger, splitNumber } from 'lossless-json';
import { configure } from 'safe-stable-stringify';
import { replaceLongNumbers, type Survey, survey } from './json-text.ts';

/** A JSON object. Integers past 2^53 are held as `bigint`, so that an id keeps every digit. */
export type JsonObject = Record<string, unknown>;

/** The deepest nesting of objects and arrays that is accepted from a client. */
export const MAX_DEPTH = 128;

/** The most values in a request or in a model's arguments. The name of a member counts as a value too. */
export const MAX_INPUT_VALUES = 250_000;
/** The same for a message from a server or a model. */
export const MAX_RESULT_VALUES = 1_000_000;

const stringifyInOrder = configure({ deterministic: false });
const stringifySorted = configure({ deterministic: true });

/** Past this, the digits of a number would take far more room than its exponent does. */
const MAX_DIGITS = 1000;

/**
 * A fraction is rounded to a double. A number too large for a double becomes a `bigint`, or stays text beyond
 * `MAX_DIGITS`.
 */
export function nearestNumber(text: string): number | bigint | string {
  const value = Number(text);
  if (Number.isSafeInteger(value) || (Number.isFinite(value) && !isInteger(text))) return value;
  const { sign, digits, exponent } = splitNumber(text);
  return exponent < MAX_DIGITS ? BigInt(sign + digits.padEnd(exponent + 1, '0').slice(0, exponent + 1)) : text;
}

/**
 * `JSON.parse`, except that a number which it might change is read by `parseNumber`. Each such number crosses the parser
 * as a marked string in an array, which is valid JSON only where a number is. A parser written in JavaScript would take
 * thirty bytes for each character of a string.
 */
export function parseWithNumbers(text: string, found: Survey, parseNumber: (digits: string) => unknown): unknown {
  if (!found.hasLongNumber) return JSON.parse(text);
  const mark = `${Math.random()}#`;
  const numbers: unknown[] = [];
  const marked = replaceLongNumbers(text, (digits) => {
    const number = parseNumber(digits);
    return typeof number === 'number' ? digits : `["${mark}",${numbers.push(number) - 1}]`;
  });
  if (numbers.length === 0) return JSON.parse(text);
  const restore = (node: unknown): unknown => {
    if (Array.isArray(node)) {
      if (node[0] === mark) return numbers[node[1] as number];
      for (let i = 0; i < node.length; i++) node[i] = restore(node[i]);
    } else if (isObject(node)) for (const key of Object.keys(node)) node[key] = restore(node[key]);
    return node;
  };
  try {
    return restore(JSON.parse(marked));
  } catch (error) {
    // The original text gives the error that its author can make sense of.
    if (error instanceof SyntaxError) JSON.parse(text);
    throw error;
  }
}

/**
 * A `JSON.parse` that rounds no integer and fails on no number. For a request, use `parseInput`, which also records the
 * numbers that it rounds. For what a server sent, use `parseResult`.
 */
export function parseJson(text: string): unknown {
  return parseWithNumbers(text, survey(text), nearestNumber);
}

export class TooManyValues extends Error {
  constructor(limit: number) {
    super(`it has more than ${limit.toLocaleString('en')} values`);
  }
}

/** Throws `TooManyValues` for text that would take far more memory and time to parse than its size suggests. */
export function requireFewValues(text: string, limit: number): Survey {
  const found = survey(text, limit);
  if (found.values > limit) throw new TooManyValues(limit);
  return found;
}

/** `parseJson` for what a server or a model sent. */
export function parseResult(text: string): unknown {
  return parseWithNumbers(text, requireFewValues(text, MAX_RESULT_VALUES), nearestNumber);
}

/** `JSON.stringify` that writes a `bigint` as its digits. */
export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return stringifyInOrder(value) ?? 'null';
  }
}

/** The same text for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return stringifySorted(value) ?? 'null';
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function nestsDeeperThan(limit: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (limit === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (nestsDeeperThan(limit - 1, item)) return true;
  } else for (const name in value) if (nestsDeeperThan(limit - 1, (value as JsonObject)[name])) return true;
  return false;
}

/**
 * Copies a value, with each leaf replaced by what `change` returns. A leaf is anything but an object or an array.
 * `path` is reused between calls, so copy it to keep it.
 */
export function mapLeaves<T>(value: T, change: (leaf: unknown, path: readonly (string | number)[]) => unknown): T {
  const path: (string | number)[] = [];
  const copyChild = (child: unknown, key: string | number): unknown => {
    path.push(key);
    const copied = copy(child);
    path.pop();
    return copied;
  };
  const copy = (node: unknown): unknown => {
    if (Array.isArray(node)) return node.map(copyChild);
    if (!isObject(node)) return change(node, path);
    return Object.fromEntries(Object.entries(node).map(([key, child]) => [key, copyChild(child, key)]));
  };
  return copy(value) as T;
}

/** The names of the members in which two objects differ. */
export function changedMembers(before: JsonObject, after: JsonObject): string[] {
  const valueIn = (object: JsonObject, name: string): string =>
    Object.hasOwn(object, name) ? canonicalJson([object[name]]) : '';
  return Object.keys({ ...before, ...after }).filter((name) => valueIn(before, name) !== valueIn(after, name));
}
