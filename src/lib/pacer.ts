/** Work on less memory than this is over too soon to be worth pacing. */
export const PACED_BYTES = 2 ** 20;

const LONGEST_PAUSE_MS = 150;

/**
 * Lets long synchronous jobs, such as parsing a large message, run one at a time with a pause after each. A small call
 * needs several turns of the event loop, and would otherwise wait for a long job in each of them.
 */
export class Pacer {
  readonly #waiting: (() => void)[] = [];
  readonly #countRequests: () => number;
  #isBusy = false;

  /** A request that is alone takes its turns with no pause, since nobody would gain by it. */
  constructor(countRequests: () => number) {
    this.#countRequests = countRequests;
  }

  /** Resolves when it is the caller's turn. The turn lasts until the event loop goes on. */
  turn(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      if (!this.#isBusy) this.#next();
    });
  }

  readonly #next = (): void => {
    const start = this.#waiting.shift();
    this.#isBusy = start !== undefined;
    if (!start) return;
    const began = performance.now();
    start();
    setImmediate(() => {
      const pauseMs = Math.min((performance.now() - began) / 2, LONGEST_PAUSE_MS);
      const isAlone = this.#waiting.length <= 1 && this.#countRequests() <= 1;
      if (isAlone || pauseMs < 2) this.#next();
      else setTimeout(this.#next, pauseMs);
    });
  };
}
