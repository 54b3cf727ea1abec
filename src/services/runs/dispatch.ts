import { AsyncResource } from 'node:async_hooks';

/** Takes the task's runs in turn until none is due. It never rejects. */
export type Work = (taskId: string) => Promise<void>;

/**
 * Works on a limited number of tasks in this process, first come first served. A task that is woken while it is being
 * worked on gets another turn afterwards.
 */
export class LocalDispatch {
  readonly #work: Work;
  readonly #limit: () => number;
  readonly #woken = new Set<string>();
  readonly #working = new Map<string, Promise<void>>();
  readonly #capacityWaiters: (() => void)[] = [];
  #closed = false;

  constructor(work: Work, limit: () => number) {
    // In the async context of whoever called `wake`, LangGraph would take the run for a subgraph.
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

  /** Starts no more work, and resolves when the work under way has returned. */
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
