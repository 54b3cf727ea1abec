// A keyed mask stands for a value in a result. It carries a keyed digest of that value, so it needs no task to tell two
// values apart, and it is the same whenever the value is shown again.

/** For an output schema that allows no brackets, and for one that allows only hexadecimal digits. */
const MARKERS = { word: 'MASKED', hex: '5ec2e7c0de' };
const LEAST_DIGITS = 10;

/**
 * Matches more than is ever written, so that a mask that was copied wrongly is refused, and is not taken for text. That
 * of a secret is also known without its brackets, and when it is escaped as in Markdown or a URL.
 */
export const KEYED_MASK = new RegExp(
  String.raw`\[[^\s[\]*]{0,12}\*{3}[^\s[\]]{0,300}:[a-zA-Z\d]{4,40}\]|` +
    String.raw`secret(?:\\{0,2}\*|%2A){3}(?::|%3A)[a-p]{16}|` +
    String.raw`(?:${MARKERS.word}|${MARKERS.hex})[a-fA-F\d]{${LEAST_DIGITS},}`,
  'g',
);

const ANY_MARKER = new RegExp(`${MARKERS.word}|${MARKERS.hex}|%2A%2A`);

/** A quick test, which every mask of any kind passes. */
export function mayBeMask(text: string): boolean {
  return text.includes('***') || text.includes('\\*:') || ANY_MARKER.test(text);
}

/** Such as `[secret***:kfbpaodjmcehglin]`. The digest is written in letters, so no part of it looks like a number. */
export function keyedMask(label: string, hexDigest: string): string {
  const letters = [...hexDigest.slice(0, 16)].map((digit) => String.fromCharCode(97 + parseInt(digit, 16)));
  return `[${label}:${letters.join('')}]`;
}

/** A way to mask the part of a value between `start` and `end`, keeping its length if there is room for a digest. */
export interface FittedForm {
  marker: string;
  start: number;
  end: number;
}

/** The forms to try, in order, for a value whose usual mask breaks a `pattern`, a `format` or a length. */
export function fittedForms(value: string): FittedForm[] {
  const domain = /@[\w.-]+\.[a-z]{2,24}$/.exec(value)?.index;
  const prefix = /^(?:(?:[a-zA-Z]{2,7}[_-]){1,2}|A[KS]IA)(?=.{16})/.exec(value)?.[0].length;
  const whole = { start: 0, end: value.length };
  return [
    { marker: MARKERS.word, ...whole },
    { marker: MARKERS.word, start: prefix ?? 0, end: domain ?? value.length },
    { marker: MARKERS.hex, ...whole },
    { marker: MARKERS.hex, ...whole, start: prefix ?? 0 },
  ];
}

export function fittedMask({ marker, start, end }: FittedForm, hexDigest: string): string {
  const digits = ''.padEnd(Math.max(LEAST_DIGITS, end - start - marker.length), hexDigest);
  return marker + (marker === MARKERS.word ? digits.toUpperCase() : digits);
}
