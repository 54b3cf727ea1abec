/** Roughly the pieces that a byte-pair tokenizer cuts text into. */
const PIECE = /[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|\d{1,3}|[!-/:-@[-`{-~]{1,2}|\s{2,16}|\S/g;

/** An estimate that needs no model's vocabulary, and errs on the high side for prose. It stops counting past `most`. */
export function countTokens(text: string, most = Infinity): number {
  let count = 0;
  PIECE.lastIndex = 0;
  while (count <= most && PIECE.test(text)) count++;
  return count;
}
