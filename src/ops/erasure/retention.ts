import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import { isDirectJournal } from '../../core/calls/direct.ts';
import type { Store } from '../../infra/store/store.ts';
import type { Clock } from '../../lib/runtime.ts';
import type { CacheInvalidator } from './caches.ts';

const MAX_INTERVAL_MS = 3_600_000;
const PAGE_SIZE = 1000;
/** Keeps each transaction short, since on SQLite it blocks calls. */
const REMOVED_AT_ONCE = 100;
/** After this long, every process has dropped its cached copy of a removed journal. */
const SETTLED_MS = 3000;

interface RetentionDeps {
  config: LiveConfig;
  store: Store;
  log: Logger;
  clock: Clock;
}

/** Removes the tasks, and the calls outside any task, that ended longer ago than `retention`. */
export class Retention {
  readonly #config: LiveConfig;
  readonly #store: Store;
  readonly #log: Logger;
  readonly #clock: Clock;
  readonly #caches: CacheInvalidator;
  #lastPass = -Infinity;
  /** A process that still had one of these cached may have appended to it, so they are removed once more. */
  readonly #recentlyRemoved: { ids: string[]; at: number }[] = [];
  #starting = true;

  constructor(deps: RetentionDeps, caches: CacheInvalidator) {
    this.#config = deps.config;
    this.#store = deps.store;
    this.#log = deps.log;
    this.#clock = deps.clock;
    this.#caches = caches;
  }

  /** Called by the scheduler. The first call does nothing, since the gateway's start waits for it. */
  async catchUp(signal: AbortSignal): Promise<void> {
    if (this.#starting) {
      this.#starting = false;
      return;
    }
    const { retention } = this.#config.current;
    await this.#removeOrphans();
    if (retention === undefined || this.#clock() < this.#lastPass + Math.min(retention / 10, MAX_INTERVAL_MS)) return;
    this.#lastPass = this.#clock();
    const removed = await this.#removeEndedBefore(this.#clock() - retention, signal);
    if (removed > 0) this.#log.info(`Retention removed ${removed} journals.`);
  }

  async #removeEndedBefore(before: number, signal: AbortSignal): Promise<number> {
    const { removal } = this.#store;
    const unsettled = new Set((await removal.unsettled()).map(({ id }) => id));
    let removed = 0;
    let after: string | undefined = '';
    while (after !== undefined && !signal.aborted) {
      const page = await removal.endTimes(after, PAGE_SIZE);
      const due = page
        .filter(({ task_type, id }) => task_type !== null || isDirectJournal(id))
        .filter(({ id, ended_at }) => ended_at !== null && ended_at < before && !unsettled.has(id))
        .map(({ id }) => id);
      const awaited = await this.#awaitingApproval(due);
      removed += await this.#remove(due.filter((id) => !awaited.has(id)));
      after = page[PAGE_SIZE - 1]?.id;
      await yieldToOthers();
    }
    return removed;
  }

  /** A call outside any task counts as ended from its start, though it may be waiting for a person. */
  async #awaitingApproval(ids: string[]): Promise<Set<string>> {
    const open = ids.length > 0 ? await this.#store.approvals.open({ limit: 100_000 }) : [];
    return new Set(open.map(({ journal_id }) => journal_id));
  }

  async #remove(due: string[]): Promise<number> {
    let removed = 0;
    while (due.length > 0) {
      const ids = due.splice(0, REMOVED_AT_ONCE);
      if (!(await this.#store.removal.remove(ids))) continue;
      this.#recentlyRemoved.push({ ids, at: performance.now() });
      removed += ids.length;
    }
    if (removed > 0) await this.#caches.invalidateEverywhere();
    await this.#removeOrphans();
    return removed;
  }

  async #removeOrphans(): Promise<void> {
    const { removal } = this.#store;
    while (this.#recentlyRemoved[0] && this.#recentlyRemoved[0].at + SETTLED_MS < performance.now()) {
      const orphans = await removal.orphans(this.#recentlyRemoved.shift()?.ids ?? []);
      if (orphans.length > 0) await removal.remove(orphans);
    }
  }
}
