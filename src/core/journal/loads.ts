import type { MemoryAccount } from '../../lib/memory-account.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import { SerialQueue } from '../../lib/serial-queue.ts';

/** Loads share the memory that one caller may hold. */
const OWNER = 'journal loads';

class NoRoom extends Error {}
class TooLarge extends Error {}

export function journalTooLarge(what: string): Refusal {
  return refuse('journal_too_large', `${what} would take more memory than this process can spare.`, {
    hint: 'Go on in a new task. An operator can give Taskward a larger heap with `--max-old-space-size`.',
  });
}

/**
 * Bounds the memory of states that are being loaded, whose size is known only at the end. Loads run side by side while
 * the memory account has room. One that finds none is run again from its start, and those go one at a time.
 */
export class Loads {
  readonly #account: MemoryAccount;
  readonly #maxBytes: number;
  readonly #queue = new SerialQueue();

  constructor(account: MemoryAccount) {
    this.#account = account;
    // This is twice the state of a full task.
    this.#maxBytes = (account.limit * 2) / 3;
  }

  /** `load` must call `report` with the memory that it holds whenever that has grown, and let its errors through. */
  async run<T>(what: string, load: (report: (bytes: number) => void) => Promise<T>): Promise<T> {
    const reservation = this.#account.open(OWNER);
    const attempt = (mustFit: boolean): Promise<T> =>
      load((bytes) => {
        if (bytes > this.#maxBytes) throw new TooLarge();
        if (bytes <= reservation.bytes) return;
        if (!mustFit) reservation.resize(bytes);
        else if (!reservation.tryGrow(bytes - reservation.bytes)) throw new NoRoom();
      });
    try {
      return await attempt(true).catch((error: unknown) => {
        if (!(error instanceof NoRoom)) throw error;
        reservation.resize(0);
        return this.#queue.run(() => attempt(false));
      });
    } catch (error) {
      // An error that was made inside `load` would keep its state alive, through the functions in its stack trace.
      throw error instanceof TooLarge ? journalTooLarge(what) : error;
    } finally {
      reservation.release();
    }
  }
}
