import { AMBIGUOUS, type Flaw } from '../tree.ts';

const ESCAPE = /\\(u[\da-fA-F]{4}|[^])/g;
const MEANINGS: Record<string, string> = { n: '\n', t: '\t', r: '\r', b: '\b', f: '\f', '\\': '\\', '/': '/' };
const QUOTE = /["'“”‘’]/;
/** Escapes of Python, JavaScript and Markdown, which may as well be meant as they stand. */
const FOREIGN = /^(?:x[\da-f]{2}|u[{\d]|[\n\r_*$0])/i;

/**
 * The text between a string's quotes. A backslash that JSON has no use for is kept, as in `\d+`. If another in the
 * same string does have a use, as in `C:\Users\new`, nobody can tell which were meant as escapes.
 */
export function unescape(written: string): string | Flaw {
  if (!written.includes('\\')) return written;
  const seen = { escape: false, backslash: false, foreign: false };
  const text = written.replace(ESCAPE, (whole, code: string, at: number) => {
    const meaning = code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : MEANINGS[code];
    if (QUOTE.test(code)) return code;
    seen[meaning ? 'escape' : 'backslash'] = true;
    seen.foreign ||= !meaning && FOREIGN.test(written.slice(at + 1, at + 4));
    return meaning ?? whole;
  });
  return seen.foreign || (seen.escape && seen.backslash) ? AMBIGUOUS : text;
}
