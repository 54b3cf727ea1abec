import { isInteger, parse, splitNumber } from 'lossless-json';
import { configure } from 'safe-stable-stringify';

/** A JSON object. Integers past 2^53 are held as `bigint`, so that an id keeps every digit. */
export type JsonObject = Record<string, unknown>;

/** The deepest nesting of objects and arrays that is accepted from a client. */
export const MAX_DEPTH = 128;

const LONG_NUMBER = /(?:^|[:,[])\s*-?(?:\d{16}|[\d.]+[eE]\+?0*\d{3})/;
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
 * A `JSON.parse` that rounds no integer and fails on no number. For a request, use `parseInput`, which also records the
 * numbers that it rounds.
 */
export function parseJson(text: string): unknown {
  if (!LONG_NUMBER.test(text)) return JSON.parse(text);
  return parse(text, null, { parseNumber: nearestNumber, onDuplicateKey: ({ newValue }) => newValue });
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
  return limit === 0 || Object.values(value).some((child) => nestsDeeperThan(limit - 1, child));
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
