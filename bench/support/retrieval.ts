import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { KnowledgeDocument } from '../../src/interfaces/client/types.ts';
import { ROOT } from './processes.ts';

export const RETRIEVAL_DATA = resolve(ROOT, process.env.RETRIEVAL_DATA ?? '../shared/data/retrieval');

/** Each set's nDCG@10 under BM25 on whole documents, from its README. */
export const BASELINES = { 'tau-banking': 0.238, cmrc2018: 0.988 };

export interface Query {
  text: string;
  relevant: string[];
}

export function readSet(name: string): { documents: KnowledgeDocument[]; queries: Query[] } {
  const read = <T>(file: string): T[] =>
    readFileSync(join(RETRIEVAL_DATA, name, file), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line) as T);
  return { documents: read('docs.jsonl'), queries: read('queries.jsonl') };
}

/**
 * nDCG of the first ten passages, given as their documents' ids. A document's second passage takes a rank and scores
 * nothing.
 */
export function ndcgAt10(found: string[], relevant: string[]): number {
  const gain = (hits: boolean[]): number =>
    hits.slice(0, 10).reduce((sum, hit, rank) => sum + Number(hit) / Math.log2(rank + 2), 0);
  const hits = found.map((id, rank) => relevant.includes(id) && found.indexOf(id) === rank);
  return gain(hits) / gain(relevant.map(() => true));
}
