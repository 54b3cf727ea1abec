// A large result is written twice: to the journal, and to its caller. This makes its text only once.
import { isObject, stringifyJson } from './json.ts';

/** A text is held weakly, so it costs no memory that something else needs. */
const texts = new WeakMap<object, WeakRef<{ text: string }> | undefined>();

/** Has `stringifyMemoized` reuse the text of a value, which must never change from now on. */
export function memoizeJson(value: unknown): void {
  if (typeof value === 'object' && value !== null && !texts.has(value)) texts.set(value, undefined);
}

function textOf(value: object): string {
  const memo = texts.get(value)?.deref() ?? { text: stringifyJson(value) };
  texts.set(value, new WeakRef(memo));
  return memo.text;
}

function holdsMemoized(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (texts.has(value)) return true;
  if (depth === 0 || !isObject(value)) return false;
  for (const name in value) if (holdsMemoized(value[name], depth - 1)) return true;
  return false;
}

/** The same text as `stringifyJson` gives. Memoized values are looked for in `depth` levels of objects. */
export function stringifyMemoized(value: unknown, depth: number): string {
  if (!holdsMemoized(value, depth)) return stringifyJson(value);
  if (texts.has(value as object)) return textOf(value as object);
  // `join` would copy the long text at each level.
  let members = '';
  for (const [name, member] of Object.entries(value as object))
    if (member !== undefined)
      members += `${members && ','}${stringifyJson(name)}:${stringifyMemoized(member, depth - 1)}`;
  return `{${members}}`;
}
