import { LOCKS_ROWS, NOT_A_QUERY, NOT_ONE_STATEMENT, QueryRefused, SELECTS_INTO } from './references.ts';

/** The parser recurses once for each operator in a chain, on a stack that cannot grow. */
const MAX_WORDS = 2000;

const LETTER = String.raw`[\w$\u0080-\uffff]`;

function tokenizer(strings: string): RegExp {
  const kinds = {
    hidden: String.raw`/\*(?:M?!|\+)`,
    blank: String.raw`[ \t-\r]+|(?:#|--(?=[\0- \x7f]|$))[^\n]*|/\*[^]*?\*/`,
    string: strings,
    quoted: '`(?:[^`]|``)*`',
    number: String.raw`(?<!${LETTER}|[.\x60])(?:(?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+)`,
    word: `${LETTER}+`,
    sign: String.raw`<=>|->>?|<[<=>]|>[>=]|!=|&&|\|\||(?!/\*)[-+*/%=<>!~^&|(),.;?]`,
    stray: '[^]',
  };
  const groups = Object.entries(kinds).map(([kind, pattern]) => `(?<${kind}>${pattern})`);
  return new RegExp(groups.join('|'), 'gi');
}

const TOKENS = tokenizer(String.raw`'(?:[^'\\]|\\[^]|'')*'|"(?:[^"\\]|\\[^]|"")*"`);
const TOKENS_WITHOUT_ESCAPES = tokenizer(`'(?:[^']|'')*'|"(?:[^"]|"")*"`);
const STARTS_NAME = new RegExp(`^${LETTER}`);

/** Reserved words, so they cannot be names, that no query needs. The parser is lenient about where they stand. */
const FORBIDDEN: [RegExp, string][] = [
  [/^into$/i, SELECTS_INTO],
  [/^lock$/i, LOCKS_ROWS],
  [/^procedure$/i, NOT_A_QUERY],
  [/^table$/i, 'uses TABLE; only SELECT is allowed'],
];

/** MySQL's words that the parser lacks, with one that stands in the same places. */
const SUBSTITUTES: [RegExp, string][] = [
  [/^(?:year|day|hour|minute|second)_(?:month|hour|minute|second|microsecond)$/i, 'day'],
  [/^distinctrow$/i, 'distinct'],
];

/** Plain names in a MySQL query, which the parser would take for another dialect's keywords. */
const FOREIGN_KEYWORD =
  /^(anti|asof|cluster|connect|distribute|exclude|minus|open|operator|output|pivot|prewhere|sample|semi|settings|similar|sort|start|top|unpivot|view)$/i;

/** It ends at a stray character, since each quote or comment that is never closed costs a scan to the end. */
function tokensOf(text: string, pattern: RegExp): RegExpExecArray[] {
  const tokens: RegExpExecArray[] = [];
  for (const token of text.matchAll(pattern)) {
    tokens.push(token);
    if (token.groups?.stray) break;
  }
  return tokens;
}

/** Under NO_BACKSLASH_ESCAPES strings end elsewhere. That is safe only if the first statement then fails to parse. */
function dependsOnEscapes(text: string): boolean {
  if (!/\\['"]/.test(text)) return false;
  const other = tokensOf(text, TOKENS_WITHOUT_ESCAPES);
  const usual = tokensOf(text, TOKENS);
  if (usual.length === other.length && usual.every(([token], index) => token === other[index]?.[0])) return false;
  const end = other.find(({ 0: token, groups }) => groups?.hidden ?? groups?.stray ?? token === ';');
  return end?.[0] !== "'" && end?.[0] !== '"';
}

function plainWord(word: string, before: string, after: string): string {
  if (word.startsWith('$')) throw new QueryRefused('has a name that starts with $; put it in backticks');
  const qualified = before === '.' || (after.startsWith('.') && STARTS_NAME.test(after.slice(1)));
  if (!qualified && /^(\d+|0x[\da-f]+)$/i.test(word)) return '1';
  if (qualified || !/^[a-z_]\w*$/i.test(word) || FOREIGN_KEYWORD.test(word)) return `\`${word}\``;
  for (const [pattern, reason] of FORBIDDEN) if (pattern.test(word)) throw new QueryRefused(reason);
  if (after.startsWith('(')) return word;
  return /^mod$/i.test(word) ? '%' : (SUBSTITUTES.find(([pattern]) => pattern.test(word))?.[1] ?? word);
}

/**
 * Splits a query into tokens as MySQL does, and spells it without comments or the contents of strings. The parser is
 * not MySQL's own, and this leaves it no room to take for a comment or a string what the server would run.
 */
export function plainSpelling(text: string): string {
  if (dependsOnEscapes(text))
    throw new QueryRefused("has a backslash before a quote, which servers read in two ways; write '' for a quote");
  const tokens: string[] = [];
  for (const { 0: token, index, groups = {} } of text.matchAll(TOKENS)) {
    const after = text.slice(index + token.length, index + token.length + 2);
    if (groups.blank) continue;
    if (groups.hidden) throw new QueryRefused(`has a ${token} comment, which the server acts on`);
    if (token === '@') throw new QueryRefused('uses a variable; use a common table expression instead');
    if (groups.stray) throw new QueryRefused(`is not valid MySQL: there is a stray ${token} at character ${index + 1}`);
    if (groups.number && STARTS_NAME.test(after)) throw new QueryRefused(`needs a space after the number ${token}`);
    if (tokens.at(-1) === ';') throw new QueryRefused(NOT_ONE_STATEMENT);

    if (groups.word) {
      // As in x'41' and N'text'.
      if (!/^[bnx]'/i.test(token + after)) tokens.push(plainWord(token, text[index - 1] ?? '', after));
    } else if (groups.string) {
      // Under ANSI_QUOTES, text in double quotes is a name.
      tokens.push(/^"[^"\\]*"$/.test(token) ? token : `${token[0]}?${token[0]}`);
    } else tokens.push(token === '!' ? '-' : token);
  }
  if (tokens.filter((token) => !/^[\d'"`(),.]/.test(token)).length > MAX_WORDS)
    throw new QueryRefused(`has more than ${MAX_WORDS} words and operators`);
  return tokens.join(' ');
}
