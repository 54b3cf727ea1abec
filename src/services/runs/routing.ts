import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import type { Store } from '../../infra/store/store.ts';
import { LocalDispatch } from './dispatch.ts';
import type { RunQueue } from './queue.ts';
import type { Runner } from './runner.ts';

const RUNS_PER_SWEEP = 1000;

interface RoutingDeps {
  processId: string;
  config: LiveConfig;
  store: Store;
  log: Logger;
}

/**
 * Sends each wake to this process's runner while that has room, and otherwise through the queue to another's. A wake may
 * be lost or repeated, since `sweep` finds every due run, and a runner must take the run's lease in the journal.
 */
export class Routing {
  readonly #deps: RoutingDeps;
  readonly #runner: Runner | undefined;
  readonly #local: LocalDispatch | undefined;
  readonly #location: string;
  #queue: RunQueue | undefined;
  #opening: Promise<unknown> | undefined;
  #closed = false;

  /** With no `runner`, this process only accepts runs. */
  constructor(deps: RoutingDeps, runner: Runner | undefined) {
    this.#deps = deps;
    this.#runner = runner;
    this.#local = runner && new LocalDispatch(runner.work, () => deps.config.current.runs.concurrency);
    this.#location = deps.config.current.store;
  }

  wake(taskId: string): void {
    if (!this.#queue || this.#local?.hasCapacity) this.#local?.wake(taskId);
    else this.#queue.wake(taskId);
  }

  /** Joins the queue once the config calls for it, and wakes the due runs that no live process is working on. */
  async sweep(): Promise<void> {
    const { store, processId } = this.#deps;
    if (this.#needsQueue()) {
      this.#opening = this.#openQueue();
      await this.#opening;
    }
    if (!this.#local || this.#closed) return;
    const queued: string[] = [];
    for (const { journal_id: taskId, process } of await store.runs.claimable(processId, RUNS_PER_SWEEP)) {
      if (this.#runner?.tasks.has(taskId)) continue;
      // A run that had started skips the queue. It should not wait behind new ones, and if this process gave it up but
      // still holds its lease, no other can take it.
      if (process !== null || !this.#queue) this.#local.wake(taskId);
      else queued.push(taskId);
    }
    await this.#queue?.requeueMissing(queued);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([this.#local?.close(), Promise.allSettled([this.#opening]).then(() => this.#queue?.close())]);
  }

  #needsQueue(): boolean {
    const { store, config } = this.#deps;
    if (!store.shared || this.#queue || this.#closed) return false;
    return Object.values(config.current.task_types).some(({ agent, workflow }) => agent ?? workflow);
  }

  async #openQueue(): Promise<void> {
    const { RunQueue } = await import('./queue.ts');
    this.#queue = await RunQueue.open(this.#deps, this.#location, this.#local);
  }
}
