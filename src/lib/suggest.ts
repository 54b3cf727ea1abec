import { closest, distance } from 'fastest-levenshtein';

/** Returns ` Did you mean "x"?` if `given` looks like a typo for one of `known`, and otherwise an empty string. */
export function didYouMean(given: string, known: Iterable<string>): string {
  const candidates = [...known];
  if (candidates.length === 0 || given.length > 128) return '';
  const best = closest(given, candidates);
  return distance(given, best) <= Math.max(2, Math.floor(given.length / 3)) ? ` Did you mean "${best}"?` : '';
}
