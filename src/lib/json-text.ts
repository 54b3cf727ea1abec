// Looks at JSON text without parsing it. Each function takes linear time, also on text that is not valid JSON.

const QUOTE = 0x22;
const COLON = 0x3a;
const BACKSLASH = 0x5c;

/** A number that a double may not keep. A double keeps any number of up to 15 digits with a two-digit exponent. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE][-+]?0*\d{3})/;
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$/;

/** The index of the quote that closes the string that opens at `start`, or else the text's length. */
export function endOfString(text: string, start: number): number {
  for (let quote = start; (quote = text.indexOf('"', quote + 1)) !== -1;) {
    let backslashes = 0;
    while (text.charCodeAt(quote - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}

/** V8 is slow to take in a name that it has not seen, so past this many different ones, each counts as several values. */
const NAMES = { free: 10_000, weight: 5 };

export interface Survey {
  /** How many values and names of members there are. Counting stops once that is over the limit. */
  values: number;
  /** False if `JSON.parse` certainly keeps every number. */
  hasLongNumber: boolean;
}

/** What must be known of JSON text before it is parsed. Strings are skipped, so a long one costs almost nothing. */
export function survey(text: string, limit = Infinity): Survey {
  const names = text.length > NAMES.free && limit < Infinity ? new Set<string>() : undefined;
  let values = 0;
  let hasLongNumber = false;
  let wordLength = 0;
  let nameStart = -1;
  for (let at = 0; at < text.length && values <= limit; at++) {
    const code = text.charCodeAt(at);
    const opens = code === QUOTE || code === 0x5b || code === 0x7b;
    const isWord = !opens && code > 0x20 && code !== 0x2c && code !== COLON && code !== 0x5d && code !== 0x7d;
    wordLength = isWord ? wordLength + 1 : 0;
    if (opens || wordLength === 1) values++;
    if (code === QUOTE) {
      nameStart = at;
      at = endOfString(text, at);
    } else if (isWord) {
      const isExponent = (code | 0x20) === 0x65 && text.charCodeAt(at - 1) <= 0x39;
      hasLongNumber ||= wordLength === 16 || isExponent;
    } else if (code === COLON && names && nameStart >= 0) {
      const known = Math.max(names.size, NAMES.free);
      if (names.add(text.slice(nameStart, at)).size > known) values += NAMES.weight - 1;
      nameStart = -1;
    }
  }
  return { values, hasLongNumber };
}

/** The text with everything but its outermost object or array emptied: `{"id":1,"a":[2]}` gives `{"id":1,"a":[]}`. */
export function outlineOf(text: string): string {
  const pieces: string[] = [];
  let from = 0;
  for (let at = 0, depth = 0; at < text.length && pieces.length < 100; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if ((code === 0x5b || code === 0x7b) && ++depth === 2) pieces.push(text.slice(from, at + 1));
    else if ((code === 0x5d || code === 0x7d) && depth-- === 2) from = at;
  }
  return pieces.join('') + text.slice(from);
}

/** Whether JSON text may have a number that `JSON.parse` would change. */
export function mayRound(text: string): boolean {
  return LONG_NUMBER.test(text);
}

/** Replaces each number that `JSON.parse` might change with what `replace` makes of its digits. */
export function replaceLongNumbers(text: string, replace: (digits: string) => string): string {
  const tokens = /"|[-\d][-+.\deE]*/g;
  const pieces: string[] = [];
  let from = 0;
  for (let match; (match = tokens.exec(text));) {
    const { 0: token, index } = match;
    if (token === '"') tokens.lastIndex = endOfString(text, index) + 1;
    else if (token.length > 4 && mayRound(token) && NUMBER.test(token)) {
      pieces.push(text.slice(from, index), replace(token));
      from = tokens.lastIndex;
    }
  }
  return from === 0 ? text : pieces.join('') + text.slice(from);
}
