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

/** On SQLite a write holds up the journal's, so one transaction takes about this many bytes, or one document. */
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

interface IndexDeps {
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

  constructor(deps: IndexDeps, signal: AbortSignal) {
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

  find(lookup: IndexQuery): Promise<Hit[]> {
    return this.#searcher.call('find', lookup).catch(unavailable);
  }

  /** Each document replaces its old version at once. Of two with one id, the later stands. */
  async put(documents: SourcedDocument[], embedder?: Embedder): Promise<PutResult> {
    const written: PutResult = { changed: 0, conflicts: [] };
    const latest = new Map(documents.map((document) => [document.id, document])).values();
    for (const batch of batches(latest, BATCH_BYTES, ({ text }) => Buffer.byteLength(text) + 500)) {
      this.#signal.throwIfAborted();
      const splits = await this.#planner.call('split', batch, embedder?.id ?? '', this.#clock()).catch(unavailable);
      if (splits.length === 0) continue;
      const held = await this.#write(embedder ? await this.#embedded(splits, embedder) : splits, []);
      written.changed += splits.length - held.length;
      written.conflicts.push(...held);
    }
    return written;
  }

  async remove(documents: (DocumentRef & { passages: number })[]): Promise<void> {
    for (const batch of batches(documents, BATCH_PASSAGES, ({ passages }) => passages)) await this.#write([], batch);
  }

  /** Gives vectors to every document that has none from this model, and says how many there were. */
  async embedMissing(embedder: Embedder): Promise<number> {
    for (let [done, after] = [0, '']; ;) {
      this.#signal.throwIfAborted();
      const splits = await this.#planner.call('unembedded', embedder.id, after).catch(unavailable);
      if (splits.length === 0) return done;
      for (const batch of batches(splits, BATCH_PASSAGES, ({ passages }) => passages.length))
        await this.#write(await this.#embedded(batch, embedder), []);
      [done, after] = [done + splits.length, splits.at(-1)!.row.id];
    }
  }

  async close(): Promise<void> {
    await this.#lastWrite;
    for (const thread of [this.#planner, this.#searcher] as Thread<Pick<Planner, 'close'>>[]) {
      if (thread.running) await thread.call('close').catch(() => {});
      await thread.stop();
    }
  }

  async #embedded(splits: SplitDocument[], embedder: Embedder): Promise<SplitDocument[]> {
    const all = splits.flatMap(({ row, passages }) => passages.map((passage) => ({ title: row.title, passage })));
    for (const batch of batches(all, embedder.batchSize)) {
      this.#signal.throwIfAborted();
      const vectors = await embedder.documents(batch.map(({ title, passage }) => inContext(title, passage)));
      batch.forEach(({ passage }, index) => (passage.vector = vectors[index]));
    }
    return splits;
  }

  /** One write at a time in this process. If another process gets in first, the write is planned again. */
  #write(splits: SplitDocument[], removals: DocumentRef[]): Promise<DocumentRef[]> {
    const write = this.#lastWrite.then(async () => {
      for (;;) {
        this.#signal.throwIfAborted();
        const { writes, conflicts: held } = await this.#planner.call('plan', splits, removals).catch(unavailable);
        if (await this.#store.knowledge.commit(writes)) return held;
      }
    });
    this.#lastWrite = write.catch(() => {});
    return write;
  }
}
