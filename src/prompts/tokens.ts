import { MASK } from '../privacy/aliases.ts';

/** Roughly the pieces that a byte-pair tokenizer cuts text into. */
const PIECE = /[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|\d{1,3}|[!-/:-@[-`{-~]{1,2}|\s{2,16}|\S/g;
/** More than the longest mask. */
const LOOK_AHEAD = 600;

/** An estimate that needs no model's vocabulary, and errs on the high side for prose. It stops counting past `most`. */
export function countTokens(text: string, most = Infinity): number {
  let count = 0;
  for (PIECE.lastIndex = 0; count <= most && PIECE.test(text);) count++;
  return count;
}

/** Cuts a text, and says so in it. Half a mask could be another value's, so none is cut in two. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const masks = [...text.slice(0, length + LOOK_AHEAD).matchAll(MASK)];
  const end = masks.find(({ index, 0: mask }) => index < length && length < index + mask.length)?.index ?? length;
  return `${text.slice(0, end).replace(/[\ud800-\udbff]$/, '')}…[${text.length - end} more characters cut]`;
}
