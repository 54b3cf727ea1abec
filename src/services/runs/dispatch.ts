import { AsyncResource } from 'node:async_hooks';

/**
 * Tells a runner that a task has a run to take. The journal is the source of truth, and this only wakes a runner.
 *
 * An implementation must:
 * - after `wake(taskId)`, have some runner call `work(taskId)`. That call must begin after the wake, so a wake that
 *   comes while the task is being worked on is not to be dropped as a duplicate;
 * - bound how many `work` calls one process has under way;
 * - call `work` outside the async context of whoever called `wake`, or LangGraph takes the run for a subgraph;
 * - never throw from `wake`, which is called after a commit.
 *
 * It may lose a wake, repeat one, or give the same task to two runners. `Runs.sweep` wakes, every second, each due run
 * that no live process holds, and `work` takes the run's lease in the journal or else returns at once.
 */
export interface RunDispatcher {
  wake(taskId: string): void;
  /** Starts no more work, and resolves when the work under way has returned. */
  close(): Promise<void>;
}

/** Takes the task's runs in turn until none is due. It never rejects. */
export type Work = (taskId: string) => Promise<void>;

/** Works in this process, first come first served. */
export class LocalDispatch implements RunDispatcher {
  readonly #work: Work;
  readonly #limit: () => number;
  readonly #woken = new Set<string>();
  readonly #working = new Map<string, Promise<void>>();
  readonly #capacityWaiters: (() => void)[] = [];
  #closed = false;

  constructor(work: Work, limit: () => number) {
    this.#work = AsyncResource.bind(work);
    this.#limit = limit;
  }

  get hasCapacity(): boolean {
    return !this.#closed && this.#working.size + this.#woken.size < this.#limit();
  }

  /** Resolves once another task could start at once, or this has closed. */
  async waitForCapacity(): Promise<void> {
    while (!this.hasCapacity && !this.#closed)
      await new Promise<void>((resolve) => this.#capacityWaiters.push(resolve));
  }

  wake(taskId: string): void {
    this.#woken.add(taskId);
    this.#startWoken();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#notifyWaiters();
    await Promise.all(this.#working.values());
  }

  #notifyWaiters(): void {
    for (const notify of this.#capacityWaiters.splice(0)) notify();
  }

  #startWoken(): void {
    for (const id of this.#woken) {
      if (this.#closed || this.#working.size >= this.#limit()) return;
      if (this.#working.has(id)) continue;
      this.#woken.delete(id);
      const done = this.#work(id).finally(() => {
        this.#working.delete(id);
        this.#startWoken();
        this.#notifyWaiters();
      });
      this.#working.set(id, done);
    }
  }
}
