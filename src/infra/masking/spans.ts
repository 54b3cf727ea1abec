export interface Span {
  start: number;
  end: number;
}

/** The same spans in order, with those that overlap made into one. */
export function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && start < last.end) last.end = Math.max(last.end, end);
    else result.push({ start, end });
  }
  return result;
}

/** The spans must be in order. One that starts inside an earlier one is left out. */
export function replaceSpans<S extends Span>(
  text: string,
  spans: S[],
  replace: (part: string, span: S) => string,
): string {
  let replaced = '';
  let at = 0;
  for (const span of spans) {
    if (span.start < at) continue;
    replaced += text.slice(at, span.start) + replace(text.slice(span.start, span.end), span);
    at = span.end;
  }
  return replaced + text.slice(at);
}

export function spansOf(pattern: RegExp, text: string): Span[] {
  return Array.from(text.matchAll(pattern), ({ index, 0: found }) => ({ start: index, end: index + found.length }));
}

/** For a sticky or a global pattern. */
export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** Adds the secret that belongs to the sign at `index`, if there is one. Returns how far it has read. */
export type Reader = (text: string, index: number, spans: Span[]) => number;
