import type { Logger } from 'pino';
import { Refusal } from '../../lib/refusal.ts';

/** Enough for appends to share their syncs, and few enough to leave room for callers. */
const AT_ONCE = 32;
/** A journal that failed is left alone this long, since reading it again may take seconds. */
const RETRY_AFTER_MS = 60_000;

/** A background job that works on many journals. One that fails is logged and skipped, and holds up no other. */
export class Sweep {
  readonly #job: string;
  readonly #log: Logger;
  readonly #retryAt = new Map<string, number>();

  /** `job` completes the sentence "Taskward could not ...". */
  constructor(job: string, log: Logger) {
    this.#job = job;
    this.#log = log;
  }

  /** It throws only if the store is down. After `limitMs` it starts no more work, and leaves the rest for its next run. */
  async run<Row extends { journal_id: string }>(
    rows: Row[],
    work: (row: Row) => Promise<unknown>,
    limitMs = Infinity,
  ): Promise<void> {
    const began = performance.now();
    for (const [id, at] of this.#retryAt) if (at <= began) this.#retryAt.delete(id);
    const due = rows.filter(({ journal_id }) => !this.#retryAt.has(journal_id)).values();
    const worker = async (): Promise<void> => {
      for (const row of due) {
        await work(row).catch((error: unknown) => this.#skip(row.journal_id, error));
        if (performance.now() - began > limitMs) return;
      }
    };
    await Promise.all(Array.from({ length: Math.min(AT_ONCE, rows.length) }, worker));
  }

  #skip(id: string, error: unknown): void {
    if (error instanceof Refusal && error.code === 'store_unavailable') throw error;
    this.#retryAt.set(id, performance.now() + RETRY_AFTER_MS);
    this.#log.error({ err: error }, `Taskward could not ${this.#job} in ${id}, and will try again in a minute.`);
  }
}
