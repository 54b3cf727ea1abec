import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Core } from '../../core.ts';
import { isDirectJournal } from '../../core/calls/direct.ts';
import type { Caches } from './caches.ts';

const EVERY_MS = 3_600_000;
const PAGE = 1000;
/** Keeps each transaction, which holds up calls on SQLite, short. */
const REMOVED_AT_ONCE = 100;
/** By then every process has dropped its copy of a removed journal. */
const SETTLED_MS = 3000;

/** Removes the tasks, and the calls outside any task, that ended longer ago than `retention`. */
export class Retention {
  readonly #core: Core;
  readonly #caches: Caches;
  #lastPass = -Infinity;
  /** A process that still had one of these cached may have appended to it, so they are removed once more. */
  readonly #lately: { ids: string[]; at: number }[] = [];
  #starting = true;

  constructor(core: Core, caches: Caches) {
    this.#core = core;
    this.#caches = caches;
  }

  /** For the upkeep. Its first run does nothing, since the start of the gateway waits for that one. */
  async catchUp(signal: AbortSignal): Promise<void> {
    if (this.#starting) return void (this.#starting = false);
    const { config, clock, log } = this.#core;
    const { retention } = config.current;
    await this.#removeAgain();
    if (retention === undefined || clock() < this.#lastPass + Math.min(retention / 10, EVERY_MS)) return;
    this.#lastPass = clock();
    const removed = await this.#pass(clock() - retention, signal);
    if (removed > 0) log.info(`Retention removed ${removed} journals.`);
  }

  async #pass(before: number, signal: AbortSignal): Promise<number> {
    const { removal } = this.#core.store;
    const unsettled = new Set((await removal.unsettled()).map(({ id }) => id));
    let removed = 0;
    for (let after: string | undefined = ''; after !== undefined && !signal.aborted; await yieldToOthers()) {
      const page = await removal.ends(after, PAGE);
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
    const open = ids.length > 0 ? await this.#core.store.approvals.open({ limit: 100_000 }) : [];
    return new Set(open.map(({ journal_id }) => journal_id));
  }

  async #remove(due: string[]): Promise<number> {
    let removed = 0;
    for (let ids; (ids = due.splice(0, REMOVED_AT_ONCE)).length > 0;) {
      if (!(await this.#core.store.removal.remove(ids))) continue;
      this.#lately.push({ ids, at: performance.now() });
      removed += ids.length;
    }
    if (removed > 0) await this.#caches.dropEverywhere();
    await this.#removeAgain();
    return removed;
  }

  async #removeAgain(): Promise<void> {
    const { removal } = this.#core.store;
    while (this.#lately[0] && this.#lately[0].at + SETTLED_MS < performance.now()) {
      const orphans = await removal.orphans(this.#lately.shift()?.ids ?? []);
      if (orphans.length > 0) await removal.remove(orphans);
    }
  }
}
