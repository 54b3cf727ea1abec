/** A text as a change to an earlier one: the length of their common prefix, and the text that follows it. */
export type Delta = [kept: number, rest: string];

export function deltaOf(text: string, earlier = ''): Delta {
  // A binary search lets the engine compare whole slices, which is many times faster than a loop over characters.
  let kept = 0;
  let upperBound = Math.min(text.length, earlier.length);
  while (kept < upperBound) {
    const middle = Math.ceil((kept + upperBound) / 2);
    if (text.slice(kept, middle) === earlier.slice(kept, middle)) kept = middle;
    else upperBound = middle - 1;
  }
  return [kept, text.slice(kept)];
}

/** The text at the end of a chain of deltas, which is given newest first and read only as far as it is needed. */
export function textAfter(chain: Iterable<Delta>): string {
  const pieces: string[] = [];
  let wanted = Infinity;
  for (const [kept, rest] of chain) {
    if (kept < wanted) pieces.push(rest.slice(0, wanted - kept));
    wanted = Math.min(wanted, kept);
    if (wanted === 0) break;
  }
  return pieces.reverse().join('');
}
