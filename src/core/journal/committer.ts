import type { Change } from '../../infra/store/changes.ts';
import type { Store } from '../../infra/store/store.ts';
import type { ChainTip } from './chain.ts';

/** Keeps one transaction, and the wait of those behind it, short. */
const MAX_BATCH = { appends: 1000, bytes: 8 * 2 ** 20 };
/** So many appends are worth a sync of their own, which the disk can do while this thread reads more requests. */
const WORTH_A_SYNC = 4;

/** What was read has been overtaken in the store. Nothing was written: load it again and decide again. */
export class Conflict extends Error {}

/** State cached in memory, which runs ahead of the store by the appends that are on their way. */
export interface Cached {
  /** Set once it holds something that the store does not. It is never used again. */
  stale: boolean;
}

export interface Append {
  journalId: string;
  /** Where the journal ends after it. */
  tip: ChainTip;
  changes: Change[];
  bytes: number;
  /** What it was decided on and has already been applied to. */
  basis: Cached[];
}

interface Waiting {
  append: Append;
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * Group commit: the appends that arrive while one transaction is being synced share the next.
 * They are written in order, and one that fails takes with it only those that were decided on top of it.
 */
export class Committer {
  readonly #store: Store;
  readonly #queue: Waiting[] = [];
  #draining: Promise<void> | undefined;
  #begin: (() => void) | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  commit(append: Append): Promise<void> {
    this.#draining ??= this.#drain();
    const committed = new Promise<void>((resolve, reject) => this.#queue.push({ append, resolve, reject }));
    if (this.#queue.length >= WORTH_A_SYNC) {
      this.#begin?.();
      this.#store.poll();
    }
    return committed;
  }

  /** How many appends wait for a transaction. */
  get backlog(): number {
    return this.#queue.length;
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    // Lets the requests that have already arrived join the first batch. Each later one leaves as soon as the last has
    // landed, so that the store works on it while this thread deals with the answers.
    await new Promise<void>((begin) => setImmediate((this.#begin = begin)));
    do {
      const batch = this.#nextBatch();
      try {
        await this.#write(batch);
      } catch (error) {
        // Those still queued would each wait out the same failure.
        for (const waiting of [...batch, ...this.#queue.splice(0)]) fail(waiting, error);
      }
    } while (this.#queue.length > 0);
    this.#draining = undefined;
  }

  #nextBatch(): Waiting[] {
    let bytes = 0;
    const full = this.#queue.findIndex(
      ({ append }, index) => index === MAX_BATCH.appends || (bytes += append.bytes) > MAX_BATCH.bytes,
    );
    return this.#queue.splice(0, full < 0 ? this.#queue.length : Math.max(full, 1));
  }

  /** A conflict rolls back the whole transaction. If the store cannot say who lost, the batch is halved until one stands alone. */
  async #write(candidates: Waiting[]): Promise<void> {
    const batch = candidates.filter((waiting) => {
      const overtaken = waiting.append.basis.some(({ stale }) => stale);
      if (overtaken) fail(waiting, new Conflict());
      return !overtaken;
    });
    const [first] = batch;
    if (!first) return;
    if (await this.#commit(batch)) return batch.forEach((waiting) => waiting.resolve());
    if (batch.length === 1) return fail(first, new Conflict());
    const taken = await this.#store.journals.conflicting(batch.flatMap(({ append }) => append.changes));
    if (taken.size > 0) {
      for (const { append } of batch) if (append.changes.some((change) => taken.has(change))) invalidate(append);
      return this.#write(batch);
    }
    const half = batch.length >> 1;
    await this.#write(batch.slice(0, half));
    await this.#write(batch.slice(half));
  }

  async #commit(batch: Waiting[]): Promise<boolean> {
    const changes = batch.map(({ append }) => append.changes);
    try {
      return (await this.#store.commit(...changes)) === 'committed';
    } catch (error) {
      if (!this.#store.shared) throw error;
      // Only the acknowledgement may have been lost. Writing again waits for the first try, and reading back tells.
      if ((await this.#store.commit(...changes)) === 'committed') return true;
      const first = batch.find(({ append }) => append.changes.some(({ table }) => table === 'events'))?.append;
      return !!first && (await this.#store.journals.event(first.journalId, first.tip.seq))?.mac === first.tip.mac;
    }
  }
}

function invalidate({ basis }: Append): void {
  for (const cached of basis) cached.stale = true;
}

function fail(waiting: Waiting, error: unknown): void {
  invalidate(waiting.append);
  waiting.reject(error);
}
