// Finds the secrets in any text, source code included. What is found has a known format, or stands under a name such as
// `password` and is not itself a name, an expression or a placeholder.
//
// Most patterns start at a sign, such as `=` or `_`, and look behind for the rest. That is several times faster than trying
// a long list of words at every position, and lets one pass over the text serve them all. Every repetition is bounded, or
// is not read again, so the time is linear.

import { PASSWORD_WORDS, SECRET_WORDS } from './field-names.ts';
import { TOKEN_STARTS, tokenLength } from './secretlint.ts';
import type { Span } from './spans.ts';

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

/** The other formats, by the first letters of each. A pattern's group is the secret, if it has one. */
const BY_START: Record<string, RegExp> = {
  eyJ: /eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/y,
  AKIA: /AKIA[A-Z\d]{16}(?![a-zA-Z\d])/y,
  ASIA: /ASIA[A-Z\d]{16}(?![a-zA-Z\d])/y,
  AIza: /AIza[\w-]{16,}/y,
  dapi: /dapi[a-f\d]{32}(?:-\d)?(?![a-zA-Z\d])/y,
  slac: /slack\.com\/services\/T\w{1,40}\/B\w{1,40}\/(\w{16,64})/y,
  Bear: /Bearer ((?=[\w.~+/-]{0,40}\d)(?=[\w.~+/-]{0,40}[a-zA-Z])[\w.~+/-]{11,}[\w-]=*)/y,
  Basi: /(?<=uthorization\\?["']?: ?\\?["']?)Basic ([a-zA-Z\d+/]{12,}=*)/y,
};
const ANY_START = new RegExp(`(${Object.keys(BY_START).join('|')})[\\w-]`, 'g');
const AT_WORD_START = new RegExp(WORD_START, 'y');
const REST_OF_TOKEN = /[\w-]*/y;

const KEY_MARKER = /-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
const LONGEST_KEY = 20_000;
/** A line of a private key. A diff or a listing may put a sign or a number before it. */
const KEY_LINE = /(?<![a-zA-Z\d+/])[a-zA-Z\d+/]{40,}=*/g;
const BEFORE_KEY_LINES = /^(?:\\+[nr]|[^a-zA-Z]){0,24}(?:[A-Z][\w-]{3,20}: [^]{0,300})?$/;
const BETWEEN_KEY_LINES = /^(?:\\+[nr]|[^a-zA-Z]){0,24}(?:[a-zA-Z\d+/]{1,40}=*(?:\\+[nr]|[^a-zA-Z]){1,24})?$/;

/** The host follows the last `@`, so a password may have some too. */
const IN_URL = /:\/\/[^\s:/@"'<>]{0,128}:([^\s/@"'<>]{1,256}(?:@[^\s/@"'<>?,;]{0,64}){0,4})@(?=[\w[])/y;

/** A quick test, which the end of every name of a secret passes. */
const ENDING = '(?:[orw]d|se|de|et|ey|en|ss|on|ie|v[vc2])';
/** An element is known by its closing tag, which has no attributes. */
const IN_ELEMENT = new RegExp(
  String.raw`>(?<=${ENDING}.)(?<=(?:>|<!\[CDATA\[)([^\s<>]{4,512})(?:\]\]>)?</[\w:.-]{0,40}?(${SECRET_WORDS})>)`,
  'dgi',
);

/** Values are often lined up in a column. */
const GAP = String.raw`[ \t]{0,40}`;
const AFTER_NAME = String.raw`(?:\\?["'])?${GAP}.`;
const NAME_END = `[:=](?<=${ENDING}${AFTER_NAME})(?<=(?:${SECRET_WORDS}|token|pwd|_pass|_key)${AFTER_NAME})`;
/** The sign between a name and its value, as in `password: `, `"token":` or `API_KEY=`. */
const ASSIGNED = new RegExp(`${NAME_END}(?![:=]{2})[=>]?${GAP}`, 'iy');
const NAME_BEFORE = /(?<![\w.-]|\? ?["'])([\w.-]+)(\\?["'])?[ \t]*$/;
const QUOTED_VALUE = /\\"([^"\\\n]{4,512})\\"|"((?:[^"\\\n]|\\.){4,512})"|'([^'\n]{4,512})'/y;
/** A value without quotes ends its line, or else it is in a URL, a command or a connection string. */
const LAST_ON_LINE = /([^\s"'`]{3,511}[^\s"'`,;({[])(?= *(?:[\r\n]|$)| +#)/y;
/** In a `.env` file it may also hold a quote, or end in a bracket. */
const REST_OF_LINE = /((?:[^\s"'`]|["'`](?=\w)){3,511}[^\s"'`,;])(?= *(?:[\r\n]|$)| +#)/y;
/** The line may be that of a file which is quoted in JSON. */
const LAST_ON_QUOTED_LINE = /(?<= )([^\s"'`\\]{3,511}[^\s"'`\\,;({[])(?=\\+[rn]|")/y;
const UP_TO_DELIMITER = /([^\s"'`\\&,;<>(){}[\]]{4,512})(?=[\s"'`\\&;]|$)/y;
const LONG_RUN = /[^\s"'`\\&,;]{512}/y;

/** Every sign at which one of the `READERS` may find something. */
const SIGN = new RegExp(`${NAME_END}|${PREFIX_END}|${IN_URL.source}`, 'gi');

const PASSWORD_NAME = new RegExp(`(?:${PASSWORD_WORDS}|_pass|_pwd)$`, 'i');
const SECRET_NAME = new RegExp(`(?:${SECRET_WORDS})$|^(?:token|pwd|authorization|cookie)$`, 'i');
const NAME_ENDING = new RegExp(`${ENDING}$`, 'i');
/** A label or a message about the field, such as `Password` or `The password is too short`. */
const ABOUT_SECRET = new RegExp(`(?:^|\\s)(?:${SECRET_WORDS}|pass|token)(?:$|\\W*\\s)`, 'i');
const VARIABLE_NAME = /^[+-]?[A-Z][A-Z\d_]*$/;
/** A reference to a value that is kept elsewhere, or a value that is masked already. */
const PLACEHOLDER =
  /^(?:(?:your|YOUR)[_ -]|REDACTED$|#\/|\$[A-Z_]+$|\$[a-z_]+$|%\w+%?$|<.*>$|\[.*\]$|\{.*\}$|(.)\1*$|(?:true|false|null|[~^]?\d+\.\d+\.\d+)$)|[$#%]\{|\$\(|\{\{|\*{3}|\.{3}|…/;

/** Whether a text is made of words, as a name or a sentence is: `options.password`, `YOUR_API_KEY`, `Uint8Array`. */
export function isWords(text: string): boolean {
  const parts = text.slice(0, 100).match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const letters = parts.filter((part) => !/\d/.test(part));
  const hasPasswordSigns = /[!@#$%^&*+]/.test(text) || /\d{3}|\d[^a-zA-Z]*$/.test(text);
  const isReadable = letters.join('').length >= 3 * (parts.length - 1) && letters.every(({ length }) => length <= 16);
  return /\s/.test(text) || (!hasPasswordSigns && isReadable);
}

/**
 * Whether the value of a field or a variable is a secret. In data, such as JSON or a `.env` file, even a word can be a
 * password. In code, a word is the name of something else.
 */
export function isSecretUnder(name: string, value: string, isData: boolean): boolean {
  // `PWD` is a shell's working directory.
  if (value.length < 4 || !NAME_ENDING.test(name) || name === 'PWD') return false;
  const isPassword = PASSWORD_NAME.test(name);
  const isNamed = isPassword || SECRET_NAME.test(name);
  const mayBeKey = VARIABLE_NAME.test(name) && /_(?:TOKEN|KEY)$/.test(name) && value.length >= 16 && /\d/.test(value);
  if (!(isNamed || mayBeKey) || value.length > LONGEST_KEY) return false;
  if (PLACEHOLDER.test(value) || ABOUT_SECRET.test(value)) return false;
  if (isData && isNamed && (isPassword || value.length >= 8) && !/^(?:token|cookie)$/i.test(name)) return true;
  return value.length >= (isPassword ? 6 : 12) && /^[!-~]+$/.test(value) && /[a-z]/i.test(value) && !isWords(value);
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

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

/** Adds the secret that belongs to the sign at `index`, if there is one. Returns how far it has read. */
type Reader = (text: string, index: number, spans: Span[]) => number;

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

const readNamed: Reader = (text, index, spans) => {
  const sign = matchAt(ASSIGNED, text, index)?.[0];
  if (!sign) return index;
  const from = index + sign.length;
  const lead = text.slice(Math.max(0, index - 80), index).replace(/\\[nrt]/g, '\n');
  const [before = '', name = '', quote] = NAME_BEFORE.exec(lead) ?? [];
  const isTight = sign === '=' && before === name;
  const isVariable = isTight && VARIABLE_NAME.test(name);
  const quoted = matchAt(QUOTED_VALUE, text, from);
  const match =
    quoted ??
    (isVariable ? matchAt(REST_OF_LINE, text, from) : null) ??
    (isTight ? matchAt(UP_TO_DELIMITER, text, from) : null) ??
    (isTight || quote ? null : (matchAt(LAST_ON_LINE, text, from) ?? matchAt(LAST_ON_QUOTED_LINE, text, from)));
  const value = match?.[1] ?? match?.[2] ?? match?.[3];
  // A run that is too long for a value is not read again from each sign in it.
  if (!match || !value) return from + (matchAt(LONG_RUN, text, from)?.[0].length ?? 0);
  const isJson = !!quoted && !!quote?.endsWith('"');
  const isExpression = !quoted && !isVariable && /^[\w$]+(?:\??\.[a-zA-Z_$#][\w$]*)+$|^[\w$.!]*[([]/.test(value);
  if (isExpression || !isSecretUnder(name, value, isVariable || isJson)) return from;
  const start = from + (match[0].length - value.length) / 2;
  spans.push({ start, end: start + value.length });
  return start + value.length;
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
