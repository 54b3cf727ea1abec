import { exactNumber } from '../../exact-numbers.ts';
import { MAX_DEPTH } from '../../json.ts';
import { AMBIGUOUS, CONTESTED, CUT, Fields, Flaw, same, type Tree, UNREADABLE } from '../tree.ts';
import type { Cursor, ParsedKey } from './cursor.ts';
import { skip } from './skip.ts';
import { opensString, readString } from './strings.ts';
import { endsValue, type ValuePosition } from './value-end.ts';

const WORD = /(?:[^\s\p{Cf},，、;；}｝\]］/"]|\/(?![/*])){1,400}/uy;
const NUMBER = /^-?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?$/;
const LITERALS = new Map(Object.entries({ true: true, false: false, null: null, none: null }));
/** A comment that stands for elements which were not written out. */
const OMISSION = /\.{3}|…|\b(?:omitted|truncated|and so on|etc|remaining|rest of|\d+ more|more \w+)\b|省略|其余/i;

/** More JSON, after the bracket that seemed to end it all. */
const GOES_ON = /\s*(?:\}|\]\s*[},]|,\s*(?:\{|["'][^"'\n]{1,64}["']\s*:))/y;
const MORE_ITEMS = /\s*,\s*\{/y;

const TOO_DEEP = new Flaw(`nests more than ${MAX_DEPTH} levels deep`);
const INCOMPLETE = new Flaw('is not written out in full');
const INEXACT = new Flaw('is a number that cannot be kept exactly');

function numberOf(word: string): Tree {
  if (word.length < 16 && !/e/i.test(word)) return Number(word);
  return exactNumber(word.replace(/^(-?)\./, (_, sign: string) => `${sign}0.`)) ?? INEXACT;
}

function skipJunk(cursor: Cursor): void {
  cursor.malformedFrom = Math.min(cursor.malformedFrom, cursor.at);
  cursor.at = skip(cursor, cursor.at, 'member');
}

/** A number or a literal. Text without quotes is never taken for a string, since nothing says where it ends. */
function readWord(cursor: Cursor, place: ValuePosition): Tree {
  const word = cursor.match(WORD, cursor.at) ?? '';
  const end = cursor.at + word.length;
  const literal = LITERALS.get(word.toLowerCase());
  // `none` may be the name of a choice; only Python's spelling means null.
  const known = word === 'none' ? undefined : literal;
  const value = NUMBER.test(word) ? numberOf(word) : known;
  if (end === cursor.text.length && literal === undefined) {
    cursor.at = end;
    return CUT;
  }

  const next = cursor.pastSpace(end);
  const ends = /[,}\]]/.test(cursor.mark(next)) || cursor.breaksLine(end, next) || endsValue(cursor, end, place);
  if (value === undefined || !ends) {
    skipJunk(cursor);
    return value === undefined ? UNREADABLE : AMBIGUOUS;
  }
  if (literal !== undefined && word !== String(literal)) cursor.repairs.add('literals');
  cursor.at = end;
  return value;
}

function readValue(cursor: Cursor, place: ValuePosition): Tree {
  const mark = cursor.next();
  if (opensString(mark)) return readString(cursor, place);
  if (mark === '{' || mark === '[') return readContainer(cursor, place.depth + 1);
  if (cursor.endsAt(cursor.at)) return CUT;
  return mark === ',' || mark === '}' || mark === ']' ? UNREADABLE : readWord(cursor, place);
}

function readMember(cursor: Cursor, fields: Fields, { name, quote, end }: ParsedKey, depth: number): void {
  if (quote !== '"') cursor.repairs.add('quotes');
  cursor.at = end - 1;
  cursor.step();
  const value = readValue(cursor, { closer: '}', depth, bare: !quote });
  fields.set(name, fields.has(name) && !same(fields.get(name), value) ? CONTESTED : value);
}

function readObject(cursor: Cursor, depth: number): Fields {
  const fields = new Fields();
  const afterJunk: string[] = [];
  let last: string | undefined;
  /** Whether it met a brace that may have been its own, written twice. What follows is then the outer object's. */
  let mayHaveEnded = false;
  let commas = 0;
  for (;;) {
    const mark = cursor.next();
    if (mark === ',') {
      cursor.step();
      commas++;
      continue;
    }
    if (commas !== (mark === '}' || last === undefined ? 0 : 1) && mark !== '') cursor.repairs.add('commas');
    const previous = last === undefined ? undefined : fields.get(last);
    const isParted = commas > 0;
    commas = 0;
    if (mark === '}') {
      cursor.step();
      if (depth > 1 || !cursor.match(GOES_ON, cursor.at)) return fields;
      fields.braces = 'spare';
      // The opening brace that is lacking may have been in what was passed over.
      for (const name of afterJunk) fields.set(name, AMBIGUOUS);
      return fields;
    }
    if (mark === ']' && depth > 1) return fields.lacking(INCOMPLETE);

    const key = cursor.endsAt(cursor.at) ? 'cut' : cursor.keyAt(cursor.at);
    const isMember = typeof key === 'object' && (key.quote !== '' || cursor.names.has(key.name));
    if (!isParted && !isMember && previous instanceof Fields && !previous.flaw) previous.braces = 'short';
    if (key === 'cut') {
      if (!cursor.endsAt(cursor.at)) cursor.at = cursor.text.length;
      return fields.lacking(CUT);
    }
    if (key) readMember(cursor, fields, key, depth);
    else {
      // What cannot be a member may be the rest of the number before it, as in `1,200`, or of the array.
      const continuesNumber = typeof previous === 'number' && /[\d+*/%×-]/.test(mark);
      const continuesArray = Array.isArray(previous) && isParted && /[{["'\d]/.test(mark);
      if (last !== undefined && (continuesNumber || continuesArray)) fields.set(last, AMBIGUOUS);
      mayHaveEnded ||= mark === '{' && depth > 1;
      fields.flaw = INCOMPLETE;
      skipJunk(cursor);
    }
    last = key?.name;
    if (key && mayHaveEnded) fields.set(key.name, AMBIGUOUS);
    if (key && cursor.malformedFrom < cursor.at) afterJunk.push(key.name);
  }
}

function readArray(cursor: Cursor, depth: number): Tree {
  const items: Tree[] = [];
  const place: ValuePosition = { closer: ']', depth };
  let flaw: Flaw | undefined;
  let commas = 0;
  for (;;) {
    const from = cursor.at;
    const mark = cursor.next();
    const { at } = cursor;
    if (cursor.repairs.has('comments') && OMISSION.test(cursor.text.slice(from, at))) flaw = INCOMPLETE;
    if (mark === ',') {
      if (commas > 0 || items.length === 0) flaw = INCOMPLETE;
      commas++;
      cursor.step();
      continue;
    }
    if (cursor.endsAt(at)) return CUT;
    if (commas !== (mark === ']' || items.length === 0 ? 0 : 1)) cursor.repairs.add('commas');
    commas = 0;
    if (mark === ']') {
      cursor.step();
      return flaw ?? (depth === 1 && cursor.match(MORE_ITEMS, cursor.at) ? AMBIGUOUS : items);
    }
    items.push(readValue(cursor, place));
    // It met a brace or a key, so its own closing bracket is lacking.
    if (cursor.at === at) return INCOMPLETE;
  }
}

/** Reads the object or array at the cursor, as far as it goes. Each syntax error is repaired or leaves a `Flaw`. */
export function readContainer(cursor: Cursor, depth = 1): Tree {
  if (depth > MAX_DEPTH) {
    cursor.at = skip(cursor, cursor.at, 'brackets');
    return TOO_DEEP;
  }
  const mark = cursor.mark(cursor.at);
  cursor.step();
  return mark === '{' ? readObject(cursor, depth) : readArray(cursor, depth);
}
