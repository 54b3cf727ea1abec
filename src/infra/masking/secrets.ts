// Finds the secrets in any text, source code included. What is found has a known format, or stands under a name such as
// `password` and is not itself a name, an expression or a placeholder.
//
// Most patterns start at a sign, such as `=` or `_`, and look behind for the rest. That is several times faster than trying
// a long list of words at every position, and lets one pass over the text serve them all. Every repetition is bounded, or
// is not read again, so the time is linear.

import { SECRET_WORDS } from './field-names.ts';
import { NAME_SIGN, readNamed } from './named-secrets.ts';
import { ENDING, isSecretUnder, isWords, LONGEST_KEY } from './secret-values.ts';
import { TOKEN_STARTS, tokenLength } from './secretlint.ts';
import { matchAt, type Reader, type Span } from './spans.ts';

/** The start of a word, which may follow an escape such as `\n` or `%3D`. */
const WORD_START = String.raw`(?<=^|[^a-zA-Z\d]|\\[nrt]|%[\dA-F]{2})`;

/** Formats that secretlint lacks, or knows only at one length: OpenAI, Anthropic, Stripe, Google, Taskward and others. */
const OTHER_STARTS = 'sk-|[sr]k_(?=live_|test_)|whsec_|gh[pousr]_|github_(?=pat_)|glpat-|xox[abprs]-|tw[kst]?_';
const OTHER_TOKEN = new RegExp(String.raw`^(?:tw[kst]?_[\w.-]{23,}[\w-]|(?!tw)(?:${OTHER_STARTS})[\w-]{16,})`);
/** V8 tests a class that is written out faster than one that is counted. */
const TOKEN_BODY = String.raw`[\w.+/-]`.repeat(16);
const PREFIX_END = `[_.-](?<=[a-zA-Z]{2}.)(?=${TOKEN_BODY})(?<=${WORD_START}(${TOKEN_STARTS}|${OTHER_STARTS}))`;
const PREFIXED = new RegExp(PREFIX_END, 'y');
const REST_OF_WORD = /[\w.+/=-]{0,2000}/y;

const BEARER = /bearer ((?=[\w.~+/-]{0,40}\d)(?=[\w.~+/-]{0,40}[a-z])[\w.~+/-]{11,}[\w-]=*)/iy;
/** The other formats, by the first letters of each. A pattern's group is the secret, if it has one. */
const BY_START: Record<string, RegExp> = {
  eyJ: /eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/y,
  AKIA: /AKIA[A-Z\d]{16}(?![a-zA-Z\d])/y,
  ASIA: /ASIA[A-Z\d]{16}(?![a-zA-Z\d])/y,
  AIza: /AIza[\w-]{16,}/y,
  dapi: /dapi[a-f\d]{32}(?:-\d)?(?![a-zA-Z\d])/y,
  slac: /slack\.com\/services\/T\w{1,40}\/B\w{1,40}\/(\w{16,64})/y,
  Bear: BEARER,
  bear: BEARER,
  Basi: /(?<=uthorization\\{0,7}["']?: ?\\{0,7}["']?)Basic ([a-zA-Z\d+/]{12,}=*)/y,
};
const ANY_START = new RegExp(`(${Object.keys(BY_START).join('|')})[\\w-]`, 'g');
const AT_WORD_START = new RegExp(WORD_START, 'y');
const REST_OF_TOKEN = /[\w-]*/y;

const KEY_MARKER = /-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
/** A line of a private key. A diff or a listing may put a sign or a number before it. */
const KEY_LINE = /(?<![a-zA-Z\d+/])[a-zA-Z\d+/]{40,}=*/g;
const BEFORE_KEY_LINES = /^(?:\\+[nr]|[^a-zA-Z]){0,24}(?:[A-Z][\w-]{3,20}: [^]{0,300})?$/;
const BETWEEN_KEY_LINES = /^(?:\\+[nr]|[^a-zA-Z]){0,24}(?:[a-zA-Z\d+/]{1,40}=*(?:\\+[nr]|[^a-zA-Z]){1,24})?$/;

/** The host follows the last `@`, so a password may have some too. */
const IN_URL = /:\/\/[^\s:/@"'<>]{0,128}:([^\s/@"'<>]{1,256}(?:@[^\s/@"'<>?,;]{0,64}){0,4})@(?=[\w[])/y;

/** An element is known by its closing tag, which has no attributes. */
const IN_ELEMENT = new RegExp(
  String.raw`>(?<=${ENDING}.)(?<=(?:>|<!\[CDATA\[)([^\s<>]{4,512})(?:\]\]>)?</[\w:.-]{0,40}?(${SECRET_WORDS})>)`,
  'dgi',
);

/** Every sign at which one of the `READERS` may find something. */
const SIGN = new RegExp(`${NAME_SIGN}|${PREFIX_END}|${IN_URL.source}`, 'gi');

function findByStart(text: string, spans: Span[]): void {
  for (let start = matchAt(ANY_START, text, 0); start; start = ANY_START.exec(text)) {
    if (!matchAt(AT_WORD_START, text, start.index)) continue;
    const pattern = BY_START[start[1] as string] as RegExp;
    const match = matchAt(pattern, text, start.index);
    if (match) spans.push({ start: pattern.lastIndex - (match[1] ?? match[0]).length, end: pattern.lastIndex });
    ANY_START.lastIndex = start.index + ((match ?? matchAt(REST_OF_TOKEN, text, start.index))?.[0].length as number);
  }
}

/** The lines of a private key that follow one another from the start of a text, or that lead up to its end. */
function keyLinesIn(text: string, side: 'BEGIN' | 'END'): Span | undefined {
  let lines: Span | undefined;
  for (const { index, 0: line } of text.matchAll(KEY_LINE)) {
    const continues = lines && BETWEEN_KEY_LINES.test(text.slice(lines.end, index));
    if (side === 'BEGIN' && !(lines ? continues : BEFORE_KEY_LINES.test(text.slice(0, Math.min(index, 400))))) break;
    lines = { start: continues && lines ? lines.start : index, end: index + line.length };
  }
  return lines;
}

/** A key is found whole, and so is its first or its last part, which is what the head of a file or a diff shows. */
function findPrivateKeys(text: string, spans: Span[]): void {
  if (!text.includes('-----')) return;
  const markers = [...text.matchAll(KEY_MARKER)].map(({ index, 0: marker, 1: side }) => ({
    side,
    start: index,
    end: index + marker.length,
  }));
  markers.forEach(({ side, start, end }, place) => {
    const [before, after] = [markers[place - 1], markers[place + 1]];
    if (side === 'BEGIN') {
      const body = text.slice(end, Math.min(after?.start ?? Infinity, end + LONGEST_KEY));
      const lines = keyLinesIn(body, side);
      const isWhole = after?.side === 'END' && body.length < LONGEST_KEY;
      if (lines) spans.push({ start, end: isWhole ? after.end : end + lines.end });
    } else {
      const from = Math.max(before?.end ?? 0, start - LONGEST_KEY);
      const lines = keyLinesIn(text.slice(from, start), 'END');
      if (lines && BETWEEN_KEY_LINES.test(text.slice(from + lines.end, start)))
        spans.push({ start: from + lines.start, end });
    }
  });
}

function findInElements(text: string, spans: Span[]): void {
  for (let match = matchAt(IN_ELEMENT, text, 0); match; match = IN_ELEMENT.exec(text)) {
    const [, value = '', name = ''] = match;
    const [start, end] = match.indices?.[1] as [number, number];
    if (isSecretUnder(name, value, true)) spans.push({ start, end });
  }
}

const readPrefixed: Reader = (text, index, spans) => {
  const prefix = matchAt(PREFIXED, text, index)?.[1];
  if (!prefix) return index;
  const start = index + 1 - prefix.length;
  const word = matchAt(REST_OF_WORD, text, start)?.[0] as string;
  const other = OTHER_TOKEN.exec(word)?.[0];
  const length = other && !isWords(other) ? other.length : tokenLength(word);
  if (length > 0) spans.push({ start, end: start + length });
  return start + (length || word.length);
};

const readInUrl: Reader = (text, index, spans) => {
  const password = matchAt(IN_URL, text, index)?.[1];
  if (!password) return index;
  const end = IN_URL.lastIndex - 1;
  if (isSecretUnder('password', password, true)) spans.push({ start: end - password.length, end });
  return end;
};

const READERS = [readNamed, readPrefixed, readInUrl];

function findAtSigns(text: string, spans: Span[]): void {
  const readUpTo = READERS.map(() => 0);
  for (let sign = matchAt(SIGN, text, 0); sign; sign = matchAt(SIGN, text, sign.index + 1)) {
    const { index } = sign;
    READERS.forEach((read, place) => {
      if (index >= (readUpTo[place] as number)) readUpTo[place] = read(text, index, spans);
    });
  }
}

/** The secrets in a text, in no order. They may overlap. */
export function findSecrets(text: string): Span[] {
  const spans: Span[] = [];
  if (text.length < 10) return spans;
  findAtSigns(text, spans);
  if (text.includes('</')) findInElements(text, spans);
  findByStart(text, spans);
  findPrivateKeys(text, spans);
  return spans;
}
