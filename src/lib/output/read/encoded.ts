// JSON that was written into a JSON string, with or without that string's own quotes.
import { Flaw } from '../tree.ts';
import type { Cursor } from './cursor.ts';
import { unescape } from './escapes.ts';

const ESCAPED_KEY = /(?:[{[\s]|\\{1,8}[nrt]){1,200}\\{1,15}"/y;

/** The place of the quote that ends the string which `at` is in, or else the end of the text. */
export function stringEnd(text: string, at: number): number {
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}

/** `inString` says that the reply as a whole is one string. With no escape in it, a value reads the same either way. */
export function isEncoded(cursor: Cursor, at: number, inString: boolean): boolean {
  const { text } = cursor;
  if (cursor.match(ESCAPED_KEY, at)) return true;
  if (!inString && text[at - 1] !== '"') return false;
  const rest = text.slice(at, stringEnd(text, at));
  cursor.budget.spend(rest.length);
  return rest.includes('\\');
}

/** The rest of the string that `at` is in, decoded, and the place after it. */
export function decodeFrom(text: string, at: number): { decoded: string; end: number } {
  const end = stringEnd(text, at);
  const written = text.slice(at, end);
  const decoded = unescape(end < text.length ? written : written.replace(/\\(?:u[\da-f]{0,3})?$/i, ''));
  return { decoded: decoded instanceof Flaw ? '' : decoded, end: end + 1 };
}
