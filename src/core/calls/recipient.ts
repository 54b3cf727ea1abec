import type { Signal } from '../../lib/cancellation.ts';
import type { Clock } from '../../lib/runtime.ts';
import type { Call, CallRef } from '../state/calls.ts';

/** An answer that takes longer may not be read: stock clients time out at 5 seconds or more, and some do not say so. */
const ASSUME_DELIVERED_WITHIN_MS = 4000;

export function isInTime(askedAt: number, now: number): boolean {
  return now - askedAt <= ASSUME_DELIVERED_WITHIN_MS;
}

/** Where a call can be looked up. */
export interface CallAddress {
  journalId: string;
  callId: string;
}

/** The connection that the answer goes back on. */
export interface ClientConnection {
  hasHungUp(): boolean;
  /** Makes room in memory for an answer until the client has taken it, and says whether there was any. */
  reserveAnswer?(answer: unknown): boolean;
  /** Gives a promise if the answer is so large that it must wait for its turn to be written. */
  answerTurn?(): Promise<void> | undefined;
  /** Is told where the call can be looked up, once its start is in the journal. */
  onSent?(call: CallAddress): void;
  /** Is told of the running call whose answer it waits for as a retry, each time that the wait goes on. */
  onJoined?(first: CallAddress): void;
  /** Takes a function to call if the client says, after it was answered, that it had stopped waiting. */
  onLateCancel?(listener: () => void): void;
}

interface Cancellable {
  signal?: Signal;
  client?: ClientConnection;
}

/** The caller who waits for the answer to a call, and whether that answer can be taken to reach them. */
export class Recipient {
  /** The write whose answer this caller is being given. `Receipts` must then be told whether it arrived. */
  receiptFor: CallRef | undefined;
  readonly arrivedAt: number;
  readonly #request: Cancellable;
  readonly #clock: Clock;
  readonly #neverTimesOut: boolean;

  /** A run reads its answers from the journal, so it never times out. */
  constructor(request: Cancellable, clock: Clock, neverTimesOut: boolean) {
    this.#request = request;
    this.#clock = clock;
    this.arrivedAt = clock();
    this.#neverTimesOut = neverTimesOut;
  }

  get hasLeft(): boolean {
    return !!(this.#request.signal?.aborted || this.#request.client?.hasHungUp());
  }

  /** Whether an answer that is given now can be taken to arrive. */
  get isLikelyToReceive(): boolean {
    return !this.hasLeft && (this.#neverTimesOut || isInTime(this.arrivedAt, this.#clock()));
  }

  waitsFor({ journalId, start }: Call): void {
    this.#request.client?.onJoined?.({ journalId, callId: start.tool_call_id });
  }
}
