import type { KnowledgeAdapter } from '../../../infra/store/knowledge/adapters.ts';
import { IndexSnapshot } from '../../../infra/store/knowledge/snapshot.ts';
import type { BlockRow, PostingRow } from '../../../infra/store/knowledge/tables.ts';
import type { Hit } from '../../../lib/contracts/knowledge.ts';
import { addTo } from '../../../lib/group-by.ts';
import { type JsonObject, parseJson } from '../../../lib/json.ts';
import { Analyzer } from '../terms.ts';
import type { Search } from '../types.ts';
import { FOR_SOME_TYPES, labelOfType, ownerRestrictions, requiredLabels, type Restriction } from './labels.ts';
import { idIn, lengthsIn, unpack } from './postings.ts';
import { bm25, CANDIDATES, collectionOf, type CollectionStats, fuse, type Ranking } from './ranking.ts';
import { Sketches } from './sketches.ts';

/** A further passage of a document that is already among the results must be this much better than another's first. */
const REPEAT_DISCOUNT = 0.8;

export interface IndexQuery extends Search {
  topK: number;
  embedded?: { model: string; vector: Float32Array };
}

interface Shape extends CollectionStats {
  revision: number;
  blocks: BlockRow[];
}

/** One byte for each passage id: 1 if it has a label from each list in `asked`, and is open to the asker. */
function maskOf(size: number, lists: Map<string, PostingRow[]>, asked: string[][], closed: Restriction[]): Uint8Array {
  const marked = (labels: string[], value = 1, marks = new Uint8Array(size)): Uint8Array<ArrayBuffer> => {
    for (const { block, entries } of labels.flatMap((label) => lists.get(label) ?? []))
      for (const entry of unpack(entries)) marks[idIn(block, entry)] = value;
    return marks;
  };
  const mask = new Uint8Array(size).fill(1);
  const open = closed.map(({ label: all, allowed: own }) => marked(own, 1, marked([all], 0, mask.slice())));
  for (const marks of [...open, ...asked.map((labels) => marked(labels))]) {
    for (let id = 0; id < size; id++) mask[id]! &= marks[id]!;
  }
  return mask;
}

/** Ranks passages by keywords, and by a vector if it is given one. It lives on a worker thread. */
export class Searcher {
  readonly #adapter: Promise<KnowledgeAdapter>;
  readonly #analyzer = new Analyzer();
  readonly #sketches = new Sketches();
  #shape: Shape | undefined;

  constructor(adapter: Promise<KnowledgeAdapter>) {
    this.#adapter = adapter;
  }

  async enableVectors(): Promise<void> {
    await (await this.#adapter).enableVectors();
  }

  async find(lookup: IndexQuery): Promise<Hit[]> {
    const adapter = await this.#adapter;
    if (lookup.embedded) await adapter.enableVectors();
    return adapter.snapshot(async (db) => {
      const snapshot = new IndexSnapshot(db, adapter);
      return hitsOf(snapshot, await this.#rank(snapshot, lookup), lookup.topK);
    });
  }

  async close(): Promise<void> {
    await (await this.#adapter).close();
  }

  async #rank(snapshot: IndexSnapshot, lookup: IndexQuery): Promise<Ranking> {
    const { query, filter = {}, taskType, without, embedded } = lookup;
    const shape = await this.#shapeAt(snapshot);
    const terms = this.#analyzer.termsOf(without?.includes('keywords') ? '' : query);
    const asked = requiredLabels(filter);
    const closed = ownerRestrictions(lookup);
    if (taskType !== undefined) closed.push({ label: FOR_SOME_TYPES, allowed: [labelOfType(taskType)] });
    const labels = [...asked.flat(), ...closed.flatMap(({ label: all, allowed: own }) => [all, ...own])];
    const lists = new Map<string, PostingRow[]>();
    const blocks = shape.blocks.map(({ block }) => block);
    for (const row of await snapshot.postings(blocks, [...terms.keys(), ...labels])) addTo(lists, row.term, row);

    const inUse = closed.filter(({ label: all }) => lists.has(all));
    const mask = asked.length + inUse.length > 0 ? maskOf(shape.norms.length, lists, asked, inUse) : undefined;
    const byWords = bm25(shape, terms, lists, mask);
    if (!embedded) return fuse(byWords, new Map());
    const shortlist = await this.#sketches.shortlist(snapshot, shape.blocks, embedded, mask);
    const nearest = await snapshot.nearest(embedded.vector, shortlist, CANDIDATES);
    const alike = nearest.map(({ id, distance }) => [id, 1 - (distance ?? 1)] as const);
    return fuse(byWords, new Map(alike.filter(([, cosine]) => cosine > 0)));
  }

  async #shapeAt(snapshot: IndexSnapshot): Promise<Shape> {
    const revision = await snapshot.revision();
    if (this.#shape?.revision === revision) return this.#shape;
    const blocks = await snapshot.blocks();
    return (this.#shape = { revision, blocks, ...collectionOf(lengthsIn(blocks)) });
  }
}

async function hitsOf(snapshot: IndexSnapshot, ranking: Ranking, topK: number): Promise<Hit[]> {
  const rows = new Map((await snapshot.passages([...ranking.keys()])).map((row) => [row.id, row]));
  const seen = new Set<string>();
  const scored = [...ranking].map(([id, score]) => {
    const row = rows.get(id)!;
    const discount = seen.has(row.document_id) ? REPEAT_DISCOUNT : 1;
    seen.add(row.document_id);
    return { ...row, score: score * discount };
  });
  return scored
    .sort((a, b) => b.score - a.score)
    .slice(0, topK)
    .map(({ document_id, title, heading, text, score, metadata }) => {
      return { document_id, title, heading, text, score, metadata: parseJson(metadata) as JsonObject };
    });
}
