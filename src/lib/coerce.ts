import { MAX_DEPTH, nestsDeeperThan, stringifyJson } from './json.ts';

// `String` and `Number` throw on JSON from outside, such as `{"toString": 1}` or a very deep list. These do not.

/** A value that should have been text, as text. An object or a list is written as JSON. */
export function asText(value: unknown): string {
  // eslint-disable-next-line @typescript-eslint/no-base-to-string -- It is not an object, which the rule cannot tell.
  if (typeof value !== 'object') return String(value);
  return nestsDeeperThan(MAX_DEPTH, value) ? '(a value that nests too deeply)' : stringifyJson(value);
}

/** A value that should have been a number, as a number. Null, an object or a list is `NaN`. */
export function asNumber(value: unknown): number {
  return typeof value === 'object' ? NaN : Number(value);
}
