import { Flaw } from '../tree.ts';

const ESCAPE = /\\(u[\da-fA-F]{4}|[^])/g;
const MEANINGS: Record<string, string> = { n: '\n', t: '\t', r: '\r', '\\': '\\', '/': '/' };
const QUOTE = /["'“”‘’]/;
/** Escapes of Python, JavaScript and Markdown, which may as well be meant as they stand. */
const FOREIGN = /^(?:x[\da-f]{2}|u[{\d]|[\n\r_*$0])/i;

const UNSURE_BACKSLASH = new Flaw('has a backslash that can be read in more than one way');

/** Stands for `\\` while a text is searched, so that every backslash that is left starts an escape. */
const DOUBLED = '\u2216';
const NAME = String.raw`[\p{L}\p{N}_$-]{1,64}`;

/**
 * The places where a valid escape may as well be a separator in a Windows path or the start of a TeX command. Each is
 * what stands before the backslash and what follows it. A quote counts as an end of the text, so whole JSON can be searched.
 */
const LOOKALIKES: [before: string, after: string][] = [
  // Text has no use for a backspace, a form feed, or a carriage return in front of a word: \backup, \frac, \rho.
  ['', String.raw`[bf]|r[\p{L}\p{N}_]`],
  // It follows the root of a path: C:\new, .\test, %TEMP%\new.
  [String.raw`(?<![\p{L}\p{N}])[A-Za-z]:|(?:^|[\s"'(=])(?:\.\.?|~|%\w{1,32}%)`, String.raw`t\w|n[\d_]{0,8}[a-z]`],
  // It follows a folder, or it joins a folder to a file's name: \\host\new, docs\notes.txt.
  [DOUBLED + NAME, '[nt][a-z]'],
  [
    String.raw`(?:^|[\s"'(/])${NAME}`,
    String.raw`[nt][a-z][\w-]{0,64}(?:\\[nt]${NAME}){0,16}\.[a-z]\w{0,4}(?![\w(.@/])`,
  ],
  // It is inside a formula, or has an argument: $a\neq b$, \text{kg}.
  [String.raw`\$(?!\s)[^$"]{0,200}`, String.raw`[nt][a-z][^$"]{0,200}(?<!\s|\\[nt])\$(?![\w{(])`],
  ['', String.raw`[nt][a-z]{1,16}(?:\^|_?\{[^\s\\])`],
  // It stands where an operator or an operand would: 3 \times 4, f(\theta), x \neq y, 2\times3, \tau = 1.
  [String.raw`[ (=+*/^_-]`, 't[a-z]'],
  [String.raw`(?:(?<![\p{L}\p{N}])[A-Za-z]|[\d)}=+]) `, 'n[a-z]'],
  [String.raw`\d`, String.raw`t[a-z]{1,16} ?\d`],
  ['^|"', '[nt][a-z]{1,16}(?:$|"| ?[=<>+])'],
];
const LOOKALIKE = new RegExp(
  String.raw`\\(?:${LOOKALIKES.map(([before, after]) => String.raw`(?=${after})(?<=(?:${before})\\)`).join('|')})`,
  'u',
);

/** Whether it has what JSON reads as a control character, in a place where a backslash and a letter may be meant. */
export function hasUnsureEscape(written: string): boolean {
  return written.includes('\\') && LOOKALIKE.test(written.replaceAll('\\\\', DOUBLED));
}

/**
 * The text between a string's quotes. A backslash that JSON has no use for is kept, as in `\d+`. If another in the
 * same string does have a use, as in `C:\Users\new`, nobody can tell which were meant as escapes.
 */
export function unescape(written: string): string | Flaw {
  if (!written.includes('\\')) return written;
  if (hasUnsureEscape(written)) return UNSURE_BACKSLASH;
  const seen = { escape: false, backslash: false, foreign: false };
  const text = written.replace(ESCAPE, (whole, code: string, at: number) => {
    const meaning = code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : MEANINGS[code];
    if (QUOTE.test(code)) return code;
    seen[meaning ? 'escape' : 'backslash'] = true;
    seen.foreign ||= !meaning && FOREIGN.test(written.slice(at + 1, at + 4));
    return meaning ?? whole;
  });
  return seen.foreign || (seen.escape && seen.backslash) ? UNSURE_BACKSLASH : text;
}
