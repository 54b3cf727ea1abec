import { closest, distance } from 'fastest-levenshtein';

/** ` Did you mean "x"?` when one of `known` is a slip of the hand away from `given`, and otherwise nothing. */
export function didYouMean(given: string, known: Iterable<string>): string {
  const candidates = [...known];
  if (candidates.length === 0 || given.length > 128) return '';
  const best = closest(given, candidates);
  return distance(given, best) <= Math.max(2, Math.floor(given.length / 3)) ? ` Did you mean "${best}"?` : '';
}
