import type { Signal } from '../../lib/cancellation.ts';

/** Counts the requests that one server is working on, and keeps the rest waiting in order. */
export class Semaphore {
  readonly #limit: () => number;
  readonly #waiting = new Set<() => void>();
  #taken = 0;
  #onIdle?: () => void;

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  get taken(): number {
    return this.#taken;
  }

  get waiting(): number {
    return this.#waiting.size;
  }

  tryTake(): boolean {
    if (this.#taken >= this.#limit()) return false;
    this.#taken++;
    return true;
  }

  /** True once a slot is taken. False if time runs out or `signal` aborts first. */
  wait(limitMs: number, signal?: Signal): Promise<boolean> {
    return new Promise((resolve) => {
      const leave = (taken: boolean): void => {
        this.#waiting.delete(enter);
        clearTimeout(timer);
        signal?.removeEventListener('abort', giveUp);
        resolve(taken);
      };
      const enter = (): void => leave(true);
      const giveUp = (): void => leave(false);
      const timer = setTimeout(giveUp, limitMs);
      signal?.addEventListener('abort', giveUp);
      this.#waiting.add(enter);
    });
  }

  release(): void {
    this.#taken--;
    if (this.#waiting.size > 0) this.fill();
    else if (this.#taken === 0) this.#onIdle?.();
  }

  /** Gives free slots to those that have waited longest. */
  fill(): void {
    for (const enter of this.#waiting) {
      if (!this.tryTake()) return;
      enter();
    }
  }

  idle(): Promise<void> {
    return this.#taken === 0 ? Promise.resolve() : new Promise((resolve) => (this.#onIdle = resolve));
  }
}
