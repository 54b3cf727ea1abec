// Finds the secrets in a text that are known by the name beside them, whether it is JSON, YAML, a `.env` file or code.

import { PASSWORD_WORDS, SECRET_WORDS } from './field-names.ts';
import {
  ENDING,
  HEADER_NAME,
  HEADER_WORDS,
  isSecretUnder,
  PLACEHOLDER,
  secretsInHeader,
  VARIABLE_NAME,
} from './secret-values.ts';
import { matchAt, type Reader, type Span } from './spans.ts';

/** A quote may be escaped, as in JSON that is itself in a JSON string, up to three times over. */
const QUOTE = String.raw`(?:\\{0,7}["'])`;
/** Values are often lined up in a column. */
const GAP = String.raw`[ \t]{0,40}`;
const AFTER_NAME = `${QUOTE}?${GAP}.`;
const WORDS = `(?:${SECRET_WORDS}|${HEADER_WORDS}|token|pwd|_pass|_key)`;

const AFTER_SECRET_NAME = `(?<=${WORDS}${AFTER_NAME})`;
const BEFORE_SECRET_NAME = String.raw`(?<=(?:name|key)${AFTER_NAME})(?=${GAP}${QUOTE}?[\w./-]{0,80}?${WORDS})`;
const INSIDE_NAME = `_(?<=${ENDING}.)(?<=(?:${SECRET_WORDS}).)`;
/** The sign in `password:` or in `name: DB_PASSWORD`, or the first `_` in `SECRET_KEY_BASE`. */
export const NAME_SIGN = `[:=](?<=(?:${ENDING}|me)${AFTER_NAME})(?:${AFTER_SECRET_NAME}|${BEFORE_SECRET_NAME})|${INSIDE_NAME}`;
/** Goes from such a sign to the one after the name. */
const TO_NAME_END = new RegExp(String.raw`(?=${NAME_SIGN})(?:_\w{1,40}${QUOTE}?${GAP})?(?=[:=])`, 'iy');

/** The sign between a name and its value, as in `password: `, `"token":` or `API_KEY=`. */
const ASSIGNED = new RegExp(`[:=](?![:=]{2})[=>]?${GAP}`, 'y');
const NAME_BEFORE = new RegExp(String.raw`(?<![\w.-]|\? ?["'])([\w.-]+)(${QUOTE})?[ \t]*$`);

const QUOTED_VALUE = /"((?:[^"\\\n]|\\.){4,512})"|'([^'\n]{4,512})'|`([^`\n]{4,512})`/y;
const IN_ESCAPED_QUOTES = /(?=(\\{1,7}"))\1((?:[^"\\\n]|(?!\1)\\{1,16}[^\\\n]){4,512})\1/y;
/** A value without quotes ends its line, or else it is in a URL, a command or a connection string. */
const LAST_ON_LINE = /([^\s"'`]{3,511}[^\s"'`,;({[])(?= *(?:[\r\n]|$)| +#)/y;
/** In a `.env` file it may also hold a quote, or end in a bracket. */
const REST_OF_LINE = /((?:[^\s"'`]|["'`](?=\w)){3,511}[^\s"'`,;])(?= *(?:[\r\n]|$)| +#)/y;
/** The line may be that of a file which is quoted in JSON. */
const LAST_ON_QUOTED_LINE = /(?<= )([^\s"'`\\]{3,511}[^\s"'`\\,;({[])(?=\\+[rn"]|")/y;
const UP_TO_DELIMITER = /([^\s"'`\\&,;<>(){}[\]]{4,512})(?=[\s"'`\\&;]|$)/y;
const LONG_RUN = /[^\s"'`\\&,;]{512}/y;
const EXPRESSION = /^[\w$]+(?:\??\.[a-zA-Z_$#][\w$]*)+$|^[\w$.!]*[([]/;

/** A variable that starts its line and may hold a phrase. A diff or a listing may put a sign or a number before it. */
const PHRASE_VARIABLE = String.raw`(?<=(?:^|[\n"]|\\n)[^a-zA-Z\n]{0,12}[A-Z\d_]{0,60}(?:${PASSWORD_WORDS.toUpperCase()}|SECRET|_PASS)=)`;
/** Words up to the end of the line. An option, a path or another variable among them would make it a command. */
const PHRASE = new RegExp(
  String.raw`${PHRASE_VARIABLE}[^\s"'\`\\;]{1,128}(?: {1,4}(?![#$&.-])[^\s"\`\\=/|<>]{1,64}){1,24}` +
    String.raw`(?= *(?:[\r\n]|\\{1,8}[rn]|$)|\\{0,7}"(?!\w)| +#)`,
  'y',
);

/** Ends a value at the next header on its line, so that the line is not read again from each. */
const IN_HEADER = `(?!(?:${HEADER_WORDS})${QUOTE}?${GAP}[:=])`;
/** A header's value, or a list of them. */
const HEADER_VALUE = new RegExp(
  String.raw`\[((?:${IN_HEADER}[^\]]){1,8192})|${QUOTE}?((?:${IN_HEADER}[^"'\`\\\r\n]){1,8192})`,
  'iy',
);

const BETWEEN_MEMBERS = String.raw`(?:[\s,]|\\{1,4}[nrt]){1,80}`;
const SCALAR_MEMBER = String.raw`${QUOTE}?\w{1,40}${QUOTE}?${GAP}[:=]${GAP}${QUOTE}?[\w./:*-]{1,200}${QUOTE}?`;
/** Goes past a few plain members of the same object, up to the sign after `value`. */
const TO_VALUE = String.raw`(?:${SCALAR_MEMBER}${BETWEEN_MEMBERS}){0,4}${QUOTE}?[a-z]{0,12}value${QUOTE}?${GAP}(?=[:=])`;
/** What follows `name:` in `{name: DB_PASSWORD, value: …}`. */
const PAIR = new RegExp(String.raw`(${QUOTE})?([\w./-]{3,120})${QUOTE}?${BETWEEN_MEMBERS}${TO_VALUE}`, 'iy');
/** What follows `password:` in `password: {value: …}`. */
const WRAPPER = new RegExp(String.raw`(?:\{|(?=[\r\n\\]))(?:${BETWEEN_MEMBERS})?${TO_VALUE}`, 'iy');

/** A name and its sign. */
interface Assignment {
  name: string;
  /** The quote that closes the name. */
  quote?: string;
  /** Whether it is written as in a `.env` file or a URL, with `=` and no space. */
  isTight: boolean;
  /** Whether it sets an environment variable, whose value is never an expression. */
  isVariable: boolean;
  /** Where the value starts. */
  from: number;
}

function assignmentAt(text: string, index: number): Assignment | undefined {
  const sign = matchAt(ASSIGNED, text, index)?.[0];
  if (!sign) return;
  const lead = text.slice(Math.max(0, index - 80), index).replace(/\\[nrt]/g, '\n');
  const [before = '', name = '', quote] = NAME_BEFORE.exec(lead) ?? [];
  const isTight = sign === '=' && before === name;
  return { name, quote, isTight, isVariable: isTight && VARIABLE_NAME.test(name), from: index + sign.length };
}

/** If the value is in a member of its own, gives the assignment to that member, under the name that it belongs to. */
function valueMemberOf(text: string, outer: Assignment): Assignment | undefined {
  const pair = /(?:name|key)$/i.test(outer.name) ? matchAt(PAIR, text, outer.from) : null;
  const lead = pair ?? matchAt(WRAPPER, text, outer.from);
  const member = lead && assignmentAt(text, outer.from + lead[0].length);
  if (!member) return;
  const [, quote, name = outer.name] = lead;
  // Code quotes the name, and may give an expression as the value.
  const isLiteral = !quote || !!matchAt(QUOTED_VALUE, text, member.from);
  return { ...member, name, isVariable: !!pair && isLiteral && VARIABLE_NAME.test(name) };
}

function unquotedValue(text: string, { quote, isTight, isVariable, from }: Assignment): RegExpExecArray | null {
  if (isTight) return (isVariable ? matchAt(REST_OF_LINE, text, from) : null) ?? matchAt(UP_TO_DELIMITER, text, from);
  return quote ? null : (matchAt(LAST_ON_LINE, text, from) ?? matchAt(LAST_ON_QUOTED_LINE, text, from));
}

function readValue(text: string, assignment: Assignment, spans: Span[]): number {
  const { name, quote, isVariable, from } = assignment;
  const quoted = matchAt(QUOTED_VALUE, text, from) ?? matchAt(IN_ESCAPED_QUOTES, text, from);
  const match = quoted ?? unquotedValue(text, assignment);
  const value = match?.findLast(Boolean);
  // A run that is too long for a value is not read again from each sign in it.
  if (!match || !value) return from + (matchAt(LONG_RUN, text, from)?.[0].length ?? 0);
  const isJson = !!quoted && !!quote?.endsWith('"');
  const isExpression = !quoted && !isVariable && EXPRESSION.test(value);
  if (isExpression || !isSecretUnder(name, value, isVariable || isJson)) return from;
  const start = from + (match[0].length - value.length) / 2;
  spans.push({ start, end: start + value.length });
  return start + value.length;
}

function readPhrase(text: string, { from }: Assignment, spans: Span[]): void {
  const phrase = matchAt(PHRASE, text, from)?.[0];
  if (!phrase || PLACEHOLDER.test(phrase) || PLACEHOLDER.test(phrase.slice(0, phrase.indexOf(' ')))) return;
  spans.push({ start: from, end: from + phrase.length });
}

function readHeader(text: string, { name, from }: Assignment, spans: Span[]): void {
  const value = matchAt(HEADER_VALUE, text, from)?.findLast(Boolean);
  if (!value) return;
  const offset = HEADER_VALUE.lastIndex - value.length;
  for (const { start, end } of secretsInHeader(name, value)) spans.push({ start: offset + start, end: offset + end });
}

function readAssigned(text: string, assignment: Assignment, spans: Span[]): number {
  if (HEADER_NAME.test(assignment.name)) readHeader(text, assignment, spans);
  if (assignment.isVariable) readPhrase(text, assignment, spans);
  return readValue(text, assignment, spans);
}

export const readNamed: Reader = (text, index, spans) => {
  const restOfName = matchAt(TO_NAME_END, text, index)?.[0];
  const assignment = restOfName !== undefined && assignmentAt(text, index + restOfName.length);
  if (!assignment) return index;
  const member = valueMemberOf(text, assignment);
  if (member) readAssigned(text, member, spans);
  return readAssigned(text, assignment, spans);
};
