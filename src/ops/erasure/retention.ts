import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import { isDirectJournal } from '../../core/calls/direct.ts';
import type { Store } from '../../infra/store/store.ts';
import type { Clock } from '../../lib/runtime.ts';
import type { CacheInvalidator } from './caches.ts';

const EVERY_MS = 3_600_000;
const PAGE = 1000;
/** Keeps each transaction, which holds up calls on SQLite, short. */
const REMOVED_AT_ONCE = 100;
/** By then every process has dropped its copy of a removed journal. */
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
  readonly #lately: { ids: string[]; at: number }[] = [];
  #starting = true;

  constructor(deps: RetentionDeps, caches: CacheInvalidator) {
    this.#config = deps.config;
    this.#store = deps.store;
    this.#log = deps.log;
    this.#clock = deps.clock;
    this.#caches = caches;
  }

  /** For the upkeep. Its first run does nothing, since the start of the gateway waits for that one. */
  async catchUp(signal: AbortSignal): Promise<void> {
    if (this.#starting) return void (this.#starting = false);
    const { retention } = this.#config.current;
    await this.#removeAgain();
    if (retention === undefined || this.#clock() < this.#lastPass + Math.min(retention / 10, EVERY_MS)) return;
    this.#lastPass = this.#clock();
    const removed = await this.#pass(this.#clock() - retention, signal);
    if (removed > 0) this.#log.info(`Retention removed ${removed} journals.`);
  }

  async #pass(before: number, signal: AbortSignal): Promise<number> {
    const { removal } = this.#store;
    const unsettled = new Set((await removal.unsettled()).map(({ id }) => id));
    let removed = 0;
    for (let after: string | undefined = ''; after !== undefined && !signal.aborted; await yieldToOthers()) {
      const page = await removal.endTimes(after, PAGE);
      const due = page
        .filter(({ task_type, id }) => task_type !== null || isDirectJournal(id))
        .filter(({ id, ended_at }) => ended_at !== null && ended_at < before && !unsettled.has(id))
        .map(({ id }) => id);
      const awaited = await this.#awaitingApproval(due);
      removed += await this.#remove(due.filter((id) => !awaited.has(id)));
      after = page[PAGE - 1]?.id;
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
    for (let ids; (ids = due.splice(0, REMOVED_AT_ONCE)).length > 0;) {
      if (!(await this.#store.removal.remove(ids))) continue;
      this.#lately.push({ ids, at: performance.now() });
      removed += ids.length;
    }
    if (removed > 0) await this.#caches.invalidateEverywhere();
    await this.#removeAgain();
    return removed;
  }

  async #removeAgain(): Promise<void> {
    const { removal } = this.#store;
    while (this.#lately[0] && this.#lately[0].at + SETTLED_MS < performance.now()) {
      const orphans = await removal.orphans(this.#lately.shift()?.ids ?? []);
      if (orphans.length > 0) await removal.remove(orphans);
    }
  }
}
