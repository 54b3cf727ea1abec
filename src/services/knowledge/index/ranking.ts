import type { PostingRow } from '../../../infra/store/knowledge/tables.ts';
import { countIn, idIn, unpack } from './postings.ts';

const K1 = 1.2;
const B = 0.75;
/** How many passages each kind of search puts forward. */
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
  let [passages, total] = [0, 0];
  for (const length of lengths) [passages, total] = [passages + Math.sign(length), total + length];
  return { passages, norms: new Float32Array(lengths).map((length) => K1 * (1 - B + (B * length * passages) / total)) };
}

/** The highest scores above zero, of the ids that `mask` lets through. */
export function best(scores: Float32Array, mask?: Uint8Array, count = CANDIDATES): Ranking {
  let kept: number[] = [];
  let floor = 0;
  const trim = (): number[] => kept.sort((a, b) => scores[b]! - scores[a]!).slice(0, count);
  for (let id = 0; id < scores.length; id++) {
    if (scores[id]! <= floor || mask?.[id] === 0 || kept.push(id) < 2 * count) continue;
    kept = trim();
    floor = scores[kept.at(-1)!]!;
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
  let whole = 0;
  for (const [term, repeats] of query) {
    const blocks = (lists.get(term) ?? []).map(({ block, entries }) => ({ block, entries: unpack(entries) }));
    const holders = blocks.reduce((sum, { entries }) => sum + entries.length, 0);
    const weight = repeats * (K1 + 1) * Math.log(1 + (passages - holders + 0.5) / (holders + 0.5));
    whole += weight / (K1 + 1);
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
  return { ranking, coverage: highest && Math.min(1, highest / whole) };
}

/**
 * Adds the two rankings' scores, each scaled to run from 1 for its best down to 0 for what it did not put forward.
 * Unlike a fusion of ranks, this keeps a clear winner ahead of what is middling in both. Keywords count for half, and
 * for up to nine tenths as their best passage comes to hold the whole query: then there is little left to paraphrase.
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
