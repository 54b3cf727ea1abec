/** A text, as how much it keeps of the start of an earlier one, and what follows that. */
export type Delta = [kept: number, rest: string];

export function deltaOf(text: string, earlier = ''): Delta {
  // Halving leaves the comparing to the engine, which is many times faster than a loop over characters.
  let kept = 0;
  for (let most = Math.min(text.length, earlier.length); kept < most;) {
    const middle = Math.ceil((kept + most) / 2);
    if (text.slice(kept, middle) === earlier.slice(kept, middle)) kept = middle;
    else most = middle - 1;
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
