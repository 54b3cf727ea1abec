import { UncheckableError } from '../schema/deadline.ts';

const MAX_LANDMARKS = 50_000;

/** Counts the steps spent on lookahead, rereading and alternatives, which keeps time linear in a reply's length. */
export class Budget {
  #left: number;
  #landmarks = 0;

  constructor(length: number) {
    this.#left = 100_000 + 24 * length;
  }

  /** Counts a bracket or tag that stands outside any value. Each is a place where the answer may start. */
  landmark(): void {
    if (++this.#landmarks > MAX_LANDMARKS) this.spend(Infinity);
  }

  spend(steps: number): void {
    this.#left -= steps;
    if (this.#left < 0) throw new UncheckableError('could not be read: the reply is too tangled');
  }
}
