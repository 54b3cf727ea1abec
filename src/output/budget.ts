import { Unchecked } from '../schema/deadline.ts';

/** Looking ahead, reading again and trying alternatives are paid for here, which keeps time linear in a reply's length. */
export class Budget {
  #left: number;

  constructor(length: number) {
    this.#left = 100_000 + 24 * length;
  }

  spend(steps: number): void {
    if ((this.#left -= steps) < 0) throw new Unchecked('could not be read: the reply is too tangled');
  }
}
