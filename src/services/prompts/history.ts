import type { SummaryRow } from '../../infra/store/tables.ts';
import type { Analyzer } from '../knowledge/terms.ts';

/** How many of a user's latest tasks are searched for similar ones. */
export const TASKS_COMPARED = 100;

/** The newest of a user's summaries, and the `similar` others that share the rarest words with the query. */
export function chooseHistory(
  analyzer: Analyzer,
  newestFirst: SummaryRow[],
  query: string,
  similar: number,
): SummaryRow[] {
  const [latest, ...earlier] = newestFirst;
  if (!latest) return [];
  const candidates = earlier.map((row) => ({ row, terms: analyzer.termsOf(row.text), score: 0 }));
  for (const term of analyzer.termsOf(query).keys()) {
    const sharing = candidates.filter(({ terms }) => terms.has(term));
    for (const candidate of sharing) candidate.score += Math.log((candidates.length + 1) / sharing.length);
  }
  const ranked = candidates.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
  return [latest, ...ranked.slice(0, similar).map(({ row }) => row)];
}
