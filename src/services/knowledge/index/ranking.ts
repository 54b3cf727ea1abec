import type { PostingRow } from '../../../infra/store/knowledge/tables.ts';
import { countIn, idIn, unpack } from './postings.ts';

/** The usual parameters of BM25. */
const K1 = 1.2;
const B = 0.75;
/** How many candidates each kind of search returns. */
export const CANDIDATES = 100;

/** Scores by passage id, the best first. */
export type Ranking = Map<number, number>;

export interface KeywordMatches {
  ranking: Ranking;
  /** The best score as a share, up to 1, of what a passage of average length would get for holding each term once. */
  coverage: number;
}

/** What BM25 needs to know of the whole index. */
export interface CollectionStats {
  passages: number;
  /** By id: the part of the formula that depends on the passage's length alone. */
  norms: Float32Array;
}

export function collectionOf(lengths: Uint16Array): CollectionStats {
  let passages = 0;
  let total = 0;
  for (const length of lengths) {
    if (length > 0) passages++;
    total += length;
  }
  return { passages, norms: new Float32Array(lengths).map((length) => K1 * (1 - B + (B * length * passages) / total)) };
}

/** The highest scores above zero, of the ids that `mask` lets through. */
export function best(scores: Float32Array, mask?: Uint8Array, count = CANDIDATES): Ranking {
  let kept: number[] = [];
  let threshold = 0;
  const trim = (): number[] => kept.sort((a, b) => scores[b]! - scores[a]!).slice(0, count);
  for (let id = 0; id < scores.length; id++) {
    if (scores[id]! <= threshold || mask?.[id] === 0) continue;
    kept.push(id);
    if (kept.length < 2 * count) continue;
    kept = trim();
    threshold = scores[kept.at(-1)!]!;
  }
  return new Map(trim().map((id) => [id, scores[id]!]));
}

/** Okapi BM25 over every passage that holds a term of the query. A term that the query repeats counts each time. */
export function bm25(
  { passages, norms }: CollectionStats,
  query: Map<string, number>,
  lists: Map<string, PostingRow[]>,
  mask?: Uint8Array,
): KeywordMatches {
  const scores = new Float32Array(norms.length);
  let fullScore = 0;
  for (const [term, repeats] of query) {
    const blocks = (lists.get(term) ?? []).map(({ block, entries }) => ({ block, entries: unpack(entries) }));
    const matches = blocks.reduce((sum, { entries }) => sum + entries.length, 0);
    const weight = repeats * (K1 + 1) * Math.log(1 + (passages - matches + 0.5) / (matches + 0.5));
    fullScore += weight / (K1 + 1);
    for (const { block, entries } of blocks) {
      for (let at = 0; at < entries.length; at++) {
        const id = idIn(block, entries[at]!);
        const count = countIn(entries[at]!);
        scores[id]! += (weight * count) / (count + norms[id]!);
      }
    }
  }
  const ranking = best(scores, mask);
  const [highest = 0] = ranking.values();
  return { ranking, coverage: highest && Math.min(1, highest / fullScore) };
}

/**
 * Adds the two rankings' scores after min-max normalisation. A passage that a ranking lacks scores 0 in it. Unlike rank
 * fusion, this keeps a clear winner ahead of passages that are middling in both. Keywords have a weight of 0.5, which
 * rises to 0.9 as their best passage covers more of the query, since vectors then have little to add.
 */
export function fuse({ ranking: byWords, coverage }: KeywordMatches, byVector: Ranking): Ranking {
  const fused: Ranking = new Map();
  const add = (ranking: Ranking, weight: number): void => {
    const scores = [...ranking.values()];
    const [highest = 0, lowest = 0] = [scores[0], scores[CANDIDATES - 1]];
    for (const [id, score] of ranking) {
      const scaled = highest > lowest ? (score - lowest) / (highest - lowest) : 1;
      fused.set(id, (fused.get(id) ?? 0) + weight * scaled);
    }
  };
  const weight = byVector.size === 0 ? 1 : 0.5 + 0.4 * coverage;
  add(byWords, weight);
  add(byVector, 1 - weight);
  return new Map([...fused].sort((a, b) => b[1] - a[1]).slice(0, CANDIDATES));
}
