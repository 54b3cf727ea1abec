import type { Cursor } from './cursor.ts';

/** Where a value stands in its object or array. */
export interface ValuePosition {
  closer: '}' | ']';
  depth: number;
  /** Whether its own key has no quotes. */
  bare?: boolean;
  /** Whether the value cannot go on past the last bracket, whatever follows that. */
  settled?: boolean;
}

const VALUE = /["'“‘＂「{｛[［\d-]|\.\d|(?:true|false|null|none)\b|\s*$/iy;
const ELLIPSIS = /\.{3}|…/y;
/** The end of a string and more JSON, after what seemed to be the last bracket. */
const TAIL = /(?![\s,]*["'][^"'\n]{1,64}["']\s*:)[^{[\n]{0,300}?["”']\s*(?:,\s*["“'][^"”'\n]{1,64}["”']\s*:|[}\]])/y;

export function startsValue(cursor: Cursor, at: number): boolean {
  return cursor.match(VALUE, at) !== undefined;
}

/** In `"a 27" #2 screen",` the rest of the line is no comment: it holds the quote that ends the string. */
function hidesQuote(gap: string, quote: string): boolean {
  if (!gap.includes(quote)) return false;
  const [line = ''] = gap.split('\n', 1);
  const pieces = line.split(quote);
  if (/^[#/]/.test(line)) return pieces.length > 1;
  return pieces.length % 2 === 0 && pieces.slice(1).some((piece) => /^\s*(?:[,}\]#/]|$)/.test(piece));
}

function goesOnAfterBracket(cursor: Cursor, at: number, { depth, settled }: ValuePosition): boolean {
  if (depth === 1) return !!settled || cursor.match(TAIL, at) === undefined;
  const next = cursor.pastSpace(at);
  if (/[,}\]{[]/.test(cursor.mark(next)) || cursor.endsAt(next) || cursor.breaksLine(at, next)) return true;
  return cursor.keyAt(next) !== undefined;
}

function startsMember(cursor: Cursor, at: number, place: ValuePosition, parted: boolean): boolean {
  if (place.closer === ']') return parted && startsValue(cursor, at);
  const key = cursor.keyAt(at);
  if (key === undefined || key === 'cut') return key === 'cut' && parted;
  if (key.quote) return true;
  const known = cursor.names.has(key.name);
  if (place.bare && known) return parted || /\s/.test(cursor.text.charAt(at - 1));
  return parted && (known || !!place.bare) && startsValue(cursor, cursor.pastSpace(key.end));
}

/** Whether the text from `at` on reads as what follows a whole value, and not as more of that value. */
export function endsValue(cursor: Cursor, at: number, place: ValuePosition, quote?: string): boolean {
  let next = cursor.pastSpace(at);
  if (quote && next > at + 1 && hidesQuote(cursor.text.slice(at, next), quote)) return false;
  let parted = cursor.breaksLine(at, next);
  if (cursor.endsAt(next)) return parted || next === cursor.text.length;
  while (cursor.mark(next) === ',') {
    next = cursor.pastSpace(next + 1);
    parted = true;
  }
  const mark = cursor.mark(next);
  if (mark === '}' || mark === ']') return goesOnAfterBracket(cursor, next + 1, place);
  return (
    startsMember(cursor, next, place, parted) ||
    (parted && (cursor.endsAt(next) || cursor.match(ELLIPSIS, next) !== undefined))
  );
}
