import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { type Caller, ownerOf } from '../../core/auth/caller.ts';
import { type MemoryAccount, outOfMemory, type Reservation } from '../../lib/memory-account.ts';
import { sizeOf } from '../../lib/memory-size.ts';
import { PACED_BYTES } from '../../lib/pacer.ts';

/** An answer of this size takes no more than its refusal would, so it is neither counted nor refused. */
const TRIVIAL_BYTES = 4096;

/** For each socket, what to call when it closes for the pipelined responses that still wait for it. */
const pipelined = new WeakMap<Socket, Set<() => void>>();

/** Calls back once. Node emits no `close` on a pipelined response whose socket closes before its turn. */
function onClosed(response: ServerResponse, listener: () => void): void {
  const { socket } = response.req;
  if (response.destroyed || socket.destroyed) return listener();
  if (response.socket) return void response.once('close', listener);
  const listeners = pipelined.get(socket) ?? new Set();
  if (!pipelined.has(socket)) socket.once('close', () => listeners.forEach((waiting) => waiting()));
  const once = (): unknown => listeners.delete(once) && listener();
  pipelined.set(socket, listeners.add(once));
  response.once('close', once);
}

/**
 * What one HTTP request holds in the memory account: its body, and the answers that its client has not taken. It is
 * released when the response has closed and the work that the request began has ended.
 */
export class RequestMemory {
  readonly #account: MemoryAccount;
  readonly #reservation: Reservation;
  readonly #response: ServerResponse;
  #body = 0;
  /** The answers that have room, and have not been written yet. */
  #expected = 0;
  #hadAnswerTurn = false;
  #unread = 0;
  #holders = 1;
  #isClosed = false;

  constructor(account: MemoryAccount, caller: Caller, response: ServerResponse) {
    this.#account = account;
    this.#reservation = account.open(ownerOf(caller, caller.tokenTaskId ?? caller.userId));
    this.#response = response;
    onClosed(response, () => {
      this.#isClosed = true;
      this.release();
    });
  }

  /** Keeps the memory counted until a matching `release`, for work that may outlast the response. */
  retain(): void {
    this.#holders++;
  }

  readonly release = (): void => {
    if (--this.#holders === 0) this.#reservation.release();
  };

  /** Sets what the body costs, or throws `overloaded`. */
  reserveBody(cost: number): void {
    if (!this.#tryResize(cost, 0)) throw outOfMemory();
    this.#body = cost;
  }

  /** Makes room for an answer before it is turned into text, and says whether there was any. */
  reserveAnswer(answer: unknown): boolean {
    const size = sizeOf(answer);
    if (size <= TRIVIAL_BYTES) return true;
    if (!this.#tryResize(this.#body, size)) return false;
    this.#expected += size;
    return true;
  }

  /** Whether a further message of a stream fits beside those that are unread. */
  hasRoomFor(text: string): boolean {
    return (text.length <= TRIVIAL_BYTES && this.#unread <= PACED_BYTES) || this.#tryResize(this.#body, text.length);
  }

  /** Whether work on the body takes so long that it must wait for `turn`. */
  get hasLargeBody(): boolean {
    return this.#body > PACED_BYTES;
  }

  /** Gives a promise if the reserved answer is large, and has not had its turn to be written yet. */
  answerTurn(): Promise<void> | undefined {
    if (this.#expected <= PACED_BYTES || this.#hadAnswerTurn) return;
    this.#hadAnswerTurn = true;
    return this.turn();
  }

  turn(): Promise<void> {
    return this.#account.pacer.turn();
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Counts the whole of a response until it closes. A large one is moved off the heap. */
  lastChunk(text: string): string | Buffer {
    if (text.length <= TRIVIAL_BYTES && this.#expected === 0) return text;
    const chunk = text.length > PACED_BYTES ? Buffer.from(text) : text;
    this.#expected = 0;
    this.#countUnread(chunk.length);
    return chunk;
  }

  /** Writes to a stream, and counts the text until the client has taken it. Returns what `write` does. */
  write(text: string): boolean {
    const chunk = Buffer.from(text);
    const { length } = chunk;
    this.#expected = 0;
    this.#hadAnswerTurn = false;
    this.#countUnread(length);
    return this.#response.write(chunk, () => this.#countUnread(-length));
  }

  #countUnread(bytes: number): void {
    this.#unread += bytes;
    this.#reservation.resize(this.#total(this.#body, 0));
  }

  /** By the time of the answer, half of the body's copies are gone, and the answer can use their room. */
  #total(body: number, more: number): number {
    return Math.max(body, body / 2 + this.#expected + this.#unread + more);
  }

  #tryResize(body: number, more: number): boolean {
    const growth = this.#total(body, more) - this.#reservation.bytes;
    return growth <= 0 || this.#reservation.tryGrow(growth);
  }
}
