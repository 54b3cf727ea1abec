import { MASK } from './aliases.ts';
import { KEYED_MASK, mayBeMask } from './keyed-masks.ts';
import { isSecretUnder, isWords } from './secret-values.ts';
import { findSecrets } from './secrets.ts';
import { merged, replaceSpans, type Span, spansOf } from './spans.ts';
import { forEachText, mapTexts } from './texts.ts';

/** Each value that is searched for costs a pass over the text, so only this many of each kind are. */
export const MOST_SEARCHED = 48;
/** MCP's own words, which stay as they are even if one of them is somebody's password. */
const PROTOCOL_WORD = /^(?:text|image|audio|resource|resource_link|user|assistant)$/;
const LETTER = /[a-zA-Z\d]/;

/** Whether a secret could not be in a text by chance, so that it is masked wherever it turns up. */
export function isDistinctive(secret: string): boolean {
  return secret.length >= 8 && !isWords(secret);
}

/** A value as it is, and as JSON and a URL would quote it. */
export function spellingsOf(value: string): string[] {
  if (/^[\w.-]*$/.test(value)) return [value];
  return [...new Set([value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())])];
}

/** Whether a secret is long enough to be masked even inside a longer word. */
export function isFoundInWords(secret: string): boolean {
  return secret.length >= 8;
}

/** A short key is a field's name, and stays as it is even if it is somebody's password too. */
function mayBeSecret(text: string, field: string | undefined): boolean {
  return text.length >= (field === undefined ? 16 : 4);
}

function findValue(text: string, value: string, spans: Span[]): void {
  const mayBeInWord = isFoundInWords(value);
  for (const spelling of spellingsOf(value)) {
    for (let start = text.indexOf(spelling); start >= 0; start = text.indexOf(spelling, start + spelling.length)) {
      const end = start + spelling.length;
      if (mayBeInWord || !LETTER.test((text[start - 1] ?? '') + (text[end] ?? ''))) spans.push({ start, end });
    }
  }
}

/** The secrets in everything that a server sent at once, such as the text and the structured content of a result. */
export class SecretScan<T> {
  /** Texts that look like the masks of a prompt, and are only text. */
  readonly lookalikes: string[] = [];
  readonly #value: T;
  /** For each text that holds a secret, where they are in it. */
  readonly #spans = new Map<string, Span[]>();

  /** `known` are secrets that may be here with nothing to show what they are, as when a server echoes an argument. */
  constructor(value: T, known: readonly string[] = []) {
    this.#value = value;
    const texts: string[] = [];
    const named = new Set<string>();
    let long = '';
    forEachText(value, (text, field) => {
      if (!mayBeSecret(text, field)) return;
      if (field && isSecretUnder(field, text, true)) named.add(text);
      // Many servers send their text a second time, as structured content. Without a block's type, a result is often one
      // text, which `join` need not copy.
      if (text !== long && !(field === 'type' && text === 'text')) texts.push(text);
      if (text.length > long.length) long = text;
    });

    // The texts are searched as one, since a search has a fixed cost and a result may have thousands of them.
    const all = texts.join('\n');
    const spans = findSecrets(all);
    if (spans.length > 0 || named.size > 0) {
      const found = spans.map(({ start, end }) => all.slice(start, end)).filter(isDistinctive);
      for (const secret of [...new Set([...named, ...found])].slice(0, MOST_SEARCHED)) findValue(all, secret, spans);
    }
    for (const secret of known) findValue(all, secret, spans);
    if (mayBeMask(all)) {
      // A text in the form of a keyed mask gets a mask of its own, so that it too is written back as it was.
      for (const span of spansOf(KEYED_MASK, all)) spans.push(span);
      this.lookalikes = all.replace(KEYED_MASK, ' ').match(MASK) ?? [];
    }
    if (spans.length > 0) this.#distribute(texts, merged(spans));
    for (const text of named) if (!PROTOCOL_WORD.test(text)) this.#spans.set(text, [{ start: 0, end: text.length }]);
  }

  get isClean(): boolean {
    return this.#spans.size === 0;
  }

  /** A copy of the value with each secret replaced. */
  mask(maskOf: (secret: string) => string): T {
    if (this.isClean) return this.#value;
    return mapTexts(this.#value, (text, field) => {
      const spans = mayBeSecret(text, field) && this.#spans.get(text);
      return spans ? replaceSpans(text, spans, maskOf) : text;
    });
  }

  /** Turns spans in the joined texts into spans in each. A private key may lie across several, as a list of lines. */
  #distribute(texts: string[], spans: Span[]): void {
    let offset = 0;
    let next = 0;
    for (const text of texts) {
      const own: Span[] = [];
      for (let span = spans[next]; span && span.start < offset + text.length; span = spans[++next]) {
        const [start, end] = [Math.max(0, span.start - offset), Math.min(text.length, span.end - offset)];
        if (start < end) own.push({ start, end });
        if (span.end > offset + text.length) break;
      }
      if (own.length > 0 && !PROTOCOL_WORD.test(text)) this.#spans.set(text, own);
      offset += text.length + 1;
    }
  }
}
