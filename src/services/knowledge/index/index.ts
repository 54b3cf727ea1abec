import type { LiveConfig } from '../../../config/live.ts';
import type { Store } from '../../../infra/store/store.ts';
import type { Hit } from '../../../lib/contracts/knowledge.ts';
import { messageOf } from '../../../lib/errors.ts';
import { refuse } from '../../../lib/refusal.ts';
import type { Clock } from '../../../lib/runtime.ts';
import { Thread } from '../../../lib/worker-thread.ts';
import { batches } from '../batches.ts';
import type { Embedder } from '../models/types.ts';
import { inContext } from '../passages.ts';
import type { DocumentRef, Planner, SourcedDocument, SplitDocument } from './planner.ts';
import type { IndexQuery, Searcher } from './searcher.ts';

/**
 * On SQLite a write here blocks the journal's writes, so one transaction takes about this many bytes, or one document.
 */
const BATCH_BYTES = 192_000;
const BATCH_PASSAGES = 256;

export interface PutResult {
  /** How many documents were new or different. */
  changed: number;
  conflicts: DocumentRef[];
}

function unavailable(error: unknown): never {
  throw refuse('store_unavailable', `The knowledge index cannot be read: ${messageOf(error)}`, { retry_after: 1 });
}

interface KnowledgeIndexDeps {
  config: LiveConfig;
  store: Store;
  clock: Clock;
}

/** The passages in the store. Searches and ingests each have a thread, so neither waits for the other. */
export class KnowledgeIndex {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  readonly #planner: Thread<Planner>;
  readonly #searcher: Thread<Searcher>;
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(deps: KnowledgeIndexDeps, signal: AbortSignal) {
    const { store } = deps.config.current;
    this.#store = deps.store;
    this.#clock = deps.clock;
    this.#signal = signal;
    this.#planner = new Thread('services/knowledge/index/worker.js', { job: 'planner', store });
    this.#searcher = new Thread('services/knowledge/index/worker.js', { job: 'searcher', store });
  }

  enableVectors(): Promise<void> {
    return this.#searcher.call('enableVectors');
  }

  find(query: IndexQuery): Promise<Hit[]> {
    return this.#searcher.call('find', query).catch(unavailable);
  }

  /** Each document replaces its old version atomically. Of two documents with one id, the later wins. */
  async put(documents: SourcedDocument[], embedder?: Embedder): Promise<PutResult> {
    const result: PutResult = { changed: 0, conflicts: [] };
    const latest = new Map(documents.map((document) => [document.id, document])).values();
    for (const batch of batches(latest, BATCH_BYTES, ({ text }) => Buffer.byteLength(text) + 500)) {
      this.#signal.throwIfAborted();
      const splits = await this.#planner.call('split', batch, embedder?.id ?? '', this.#clock()).catch(unavailable);
      if (splits.length === 0) continue;
      const conflicts = await this.#write(embedder ? await this.#withVectors(splits, embedder) : splits, []);
      result.changed += splits.length - conflicts.length;
      result.conflicts.push(...conflicts);
    }
    return result;
  }

  async remove(documents: (DocumentRef & { passages: number })[]): Promise<void> {
    for (const batch of batches(documents, BATCH_PASSAGES, ({ passages }) => passages)) await this.#write([], batch);
  }

  /** Embeds every document that has no vectors from this model, and returns how many there were. */
  async embedMissing(embedder: Embedder): Promise<number> {
    let done = 0;
    let after = '';
    for (;;) {
      this.#signal.throwIfAborted();
      const splits = await this.#planner.call('unembedded', embedder.id, after).catch(unavailable);
      if (splits.length === 0) return done;
      for (const batch of batches(splits, BATCH_PASSAGES, ({ passages }) => passages.length))
        await this.#write(await this.#withVectors(batch, embedder), []);
      done += splits.length;
      after = splits.at(-1)!.row.id;
    }
  }

  async close(): Promise<void> {
    await this.#lastWrite;
    for (const thread of [this.#planner, this.#searcher] as Thread<Pick<Planner, 'close'>>[]) {
      if (thread.running) await thread.call('close').catch(() => {});
      await thread.stop();
    }
  }

  async #withVectors(splits: SplitDocument[], embedder: Embedder): Promise<SplitDocument[]> {
    const all = splits.flatMap(({ row, passages }) => passages.map((passage) => ({ title: row.title, passage })));
    for (const batch of batches(all, embedder.batchSize)) {
      this.#signal.throwIfAborted();
      const vectors = await embedder.documents(batch.map(({ title, passage }) => inContext(title, passage)));
      batch.forEach(({ passage }, index) => (passage.vector = vectors[index]));
    }
    return splits;
  }

  /**
   * Writes one at a time in this process, with optimistic concurrency: if another process commits first, it plans
   * again.
   */
  #write(splits: SplitDocument[], removals: DocumentRef[]): Promise<DocumentRef[]> {
    const write = this.#lastWrite.then(async () => {
      for (;;) {
        this.#signal.throwIfAborted();
        const { writes, conflicts } = await this.#planner.call('plan', splits, removals).catch(unavailable);
        if (await this.#store.knowledge.commit(writes)) return conflicts;
      }
    });
    this.#lastWrite = write.catch(() => {});
    return write;
  }
}
