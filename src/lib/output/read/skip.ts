import type { Cursor } from './cursor.ts';

const STRING = /(?<![\p{L}\p{N}])(?:"(?:[^"\\\n]|\\.){0,2000}"|'(?:[^'\\\n]|\\.){0,2000}')/uy;

/**
 * Passes over text that is not being read, stepping across its strings. With `brackets` it starts at an opening
 * bracket and stops past the closing one. With `member` it stops where the next member could start.
 */
export function skip(cursor: Cursor, from: number, what: 'brackets' | 'member'): number {
  let at = from;
  let depth = 0;
  let parentheses = 0;
  while (!cursor.endsAt(at) || (depth > 0 && cursor.mark(at) === '<')) {
    const mark = cursor.mark(at);
    const closes = mark === '}' || mark === ']';
    if (depth === 0 && at > from && (closes || mark === '\n' || (mark === ',' && parentheses <= 0))) break;
    at += mark === '"' || mark === "'" ? (cursor.match(STRING, at)?.length ?? 1) : 1;
    if (mark === '(' || mark === ')') parentheses += mark === '(' ? 1 : -1;
    else if (mark === '{' || mark === '[') depth++;
    else if (closes && depth > 0) {
      depth--;
      if (depth === 0 && what === 'brackets') break;
    }
  }
  cursor.budget.spend(at - from);
  return at;
}
