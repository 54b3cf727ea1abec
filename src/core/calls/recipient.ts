import type { Clock } from '../../lib/runtime.ts';
import type { CallRef } from '../state/calls.ts';

/** Stock clients give up after 5 seconds or more, and some of them without a word. */
const PROMPT_MS = 4000;

/** The connection that the answer goes back on. */
export interface ClientConnection {
  hasHungUp(): boolean;
  /** Takes a function to call if the client says, after it was answered, that it had stopped waiting. */
  onLateCancel?(listener: () => void): void;
}

interface Cancellable {
  signal?: AbortSignal;
  client?: ClientConnection;
}

/** One caller's wait for the answer to a call. */
export class Recipient {
  /** The write whose answer this caller is being given, which then needs a receipt. */
  receiptFor: CallRef | undefined;
  readonly arrivedAt: number;
  readonly #request: Cancellable;
  readonly #clock: Clock;
  readonly #deadline: number;

  /** A run reads its answers from the journal, and so is `patient`. */
  constructor(request: Cancellable, clock: Clock, neverTimesOut: boolean) {
    this.#request = request;
    this.#clock = clock;
    this.arrivedAt = clock();
    this.#deadline = neverTimesOut ? Infinity : this.arrivedAt + PROMPT_MS;
  }

  get hasLeft(): boolean {
    return !!(this.#request.signal?.aborted || this.#request.client?.hasHungUp());
  }

  /** Whether an answer that is given now can be taken to arrive. */
  get isListening(): boolean {
    return !this.hasLeft && this.#clock() <= this.#deadline;
  }
}
