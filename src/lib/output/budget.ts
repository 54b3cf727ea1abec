import { UncheckableError } from '../schema/deadline.ts';

const MAX_LANDMARKS = 50_000;

/** Looking ahead, reading again and trying alternatives are paid for here, which keeps time linear in a reply's length. */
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
    if ((this.#left -= steps) < 0) throw new UncheckableError('could not be read: the reply is too tangled');
  }
}
