let segmenter: Intl.Segmenter | undefined;

/** Splits text in a script that has no spaces, such as Chinese, Japanese or Thai, into words by ICU's dictionaries. */
export function segmentWords(text: string): string[] {
  // The locale is fixed, so that the terms in a stored index do not depend on the machine's settings.
  segmenter ??= new Intl.Segmenter('zh', { granularity: 'word' });
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}
