import type { Repair } from '../../contracts/extract.ts';
import type { Budget } from '../budget.ts';
import { unescape } from './escapes.ts';

export interface ParsedKey {
  name: string;
  /** The character that opened it, or nothing for a bare key. */
  quote: string;
  /** Just past its colon. */
  end: number;
}

/** Maps each form of a punctuation mark to its ASCII form. */
const MARKS = new Map(
  Object.entries({ '{': '{｛', '}': '}｝', '[': '[［', ']': ']］', ':': ':：', ',': ',，、;；' }).flatMap(
    ([mark, forms]) => [...forms].map((form) => [form, mark] as const),
  ),
);
const SPACE = /[\s\p{Cf}]+|(?:\/\/|#)[^\n\r]*|\/\*[^]*?(?:\*\/|$)|<!--[^]*?(?:-->|$)|\/$/uy;
const KEY =
  /"((?:[^"\\\n]|\\.){0,1000})"|'((?:[^'\\\n]|\\.|(?<=\p{L})'(?=\p{L})){0,1000})'|[“”＂‘「]([^“”"＂’「」\n]{0,1000})[“”"＂’」]|([\p{L}\p{N}_$@][\p{L}\p{N}\p{M}_$.-]{0,63})/uy;
const OPEN_KEY = /(?:"(?:[^"\\\n]|\\.?){0,1000}|'(?:[^'\\\n]|\\.?){0,1000}|[“＂‘「][^“”＂‘’「」\n]{0,1000})\s?$/y;
const BREAK = /`{3}|~{3}|<\/[\w:]+>/y;

/** A position in a reply, with methods that look at the text ahead. */
export class Cursor {
  readonly text: string;
  /** Every key that the schema names, at any depth. */
  readonly names: ReadonlySet<string>;
  readonly budget: Budget;
  at = 0;
  repairs = new Set<Repair>();
  /** Where the value being read first stopped looking like JSON. */
  malformedFrom = Infinity;
  #lastKey: { at: number; key?: ParsedKey | 'cut' } = { at: -1 };

  constructor(text: string, names: ReadonlySet<string>, budget: Budget) {
    this.text = text;
    this.names = names;
    this.budget = budget;
  }

  /** What a sticky expression matches at a place. */
  match(pattern: RegExp, at: number): string | undefined {
    pattern.lastIndex = at;
    const found = pattern.exec(this.text)?.[0];
    this.budget.spend(found?.length ?? 1);
    return found;
  }

  /** The character at a place, with full-width punctuation as ASCII. It is empty at the end of the text. */
  mark(at: number): string {
    const char = this.text.charAt(at);
    return char < '\x80' && char !== ';' ? char : (MARKS.get(char) ?? char);
  }

  /** The first place from `at` on that is neither space, an invisible character nor a comment. */
  pastSpace(at: number): number {
    for (;;) {
      const code = this.text.charCodeAt(at);
      if (code === 32 || code === 10) at++;
      // Visible ASCII ends the space, except for #, / and <, which may start a comment.
      else if (code > 32 && code < 127 && code !== 35 && code !== 47 && code !== 60) return at;
      else {
        const space = this.match(SPACE, at);
        if (!space) return at;
        at += space.length;
      }
    }
  }

  /** Moves to the next mark, and gives it. */
  next(): string {
    const from = this.at;
    this.at = this.pastSpace(from);
    if (this.at > from + 1 && /[#/<]/.test(this.text.slice(from, this.at))) this.repairs.add('comments');
    return this.mark(this.at);
  }

  /** Steps over the mark that it is at. */
  step(): void {
    if (this.mark(this.at) !== this.text[this.at]) this.repairs.add('punctuation');
    this.at++;
  }

  breaksLine(from: number, to: number): boolean {
    return to > from && /[\n\r]/.test(this.text.slice(from, to));
  }

  /** Whether JSON cannot go on here: the text ends, or a fence or a tag closes. */
  endsAt(at: number): boolean {
    const char = this.text.charAt(at);
    return char === '' || ((char === '`' || char === '~' || char === '<') && this.match(BREAK, at) !== undefined);
  }

  /** The key and colon at a place, or `cut` if the text ends in what may be one. */
  keyAt(at: number): ParsedKey | 'cut' | undefined {
    if (this.#lastKey.at !== at) this.#lastKey = { at, key: this.#readKey(at) };
    return this.#lastKey.key;
  }

  #readKey(at: number): ParsedKey | 'cut' | undefined {
    KEY.lastIndex = at;
    const found = KEY.exec(this.text);
    if (!found) return this.match(OPEN_KEY, at) === undefined ? undefined : 'cut';
    const [whole, double, single, curly, bare] = found;
    this.budget.spend(whole.length);
    const colon = this.pastSpace(at + whole.length);
    // Digits at the end may be the rest of a number, as in `1,200`.
    if (colon === this.text.length) return bare && /^\d/.test(bare) ? undefined : 'cut';
    const written = double ?? single ?? curly ?? bare ?? '';
    const name = this.names.has(written) ? written : this.#nameOf(written);
    const assigns = this.text[colon] === '=' && this.names.has(name);
    if (this.mark(colon) !== ':' && !assigns) return;
    return { name, quote: bare ? '' : whole.charAt(0), end: colon + (assigns && this.text[colon + 1] === '>' ? 2 : 1) };
  }

  #nameOf(written: string): string {
    const mended = written.replace(/\p{Cf}|\\(?=_)/gu, '');
    const name = this.names.has(mended) ? mended : unescape(written);
    return typeof name === 'string' ? name : written;
  }
}
