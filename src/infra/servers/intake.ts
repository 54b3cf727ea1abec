import { memoizeJson } from '../../lib/json-memo.ts';
import { isObject } from '../../lib/json.ts';
import type { MemoryAccount, Reservation } from '../../lib/memory-account.ts';
import { sizeOf } from '../../lib/memory-size.ts';
import { PACED_BYTES } from '../../lib/pacer.ts';

/** A smaller message is never held up. Those are bounded well enough by each server's `concurrency`. */
const SMALL_BYTES = 64 * 2 ** 10;
/** More than this would only make other calls wait longer for the store. */
const MOST_BYTES = 32 * 2 ** 20;

/** A message of which nothing has come for this long no longer keeps the server's later ones waiting. */
const STALLED_MS = 1000;

/** The message that is arriving on one connection. */
export interface Inflow {
  /** Counts more of it. If this gives a promise, the connection must not be read until that resolves. */
  add(bytes: number): Promise<void> | undefined;
  /** To be called when the message is complete, or the connection has ended. */
  end(): void;
}

interface ServerMessages {
  /** The large ones that are arriving, oldest first, each with when it was last read. One that is held has `Infinity`. */
  large: Map<Inflow, number>;
  heldBack: number;
  resumedAt: number;
}

/**
 * Counts the results of servers from their first byte until they are in the journal. A result is never refused for want
 * of memory, since it may be that of a write: it is read more slowly. That wait depends only on the store and on the
 * same server's other results, and never on a client.
 */
export class Intake {
  readonly #account: MemoryAccount;
  readonly #limit: number;
  readonly #arriving: Reservation;
  readonly #unrecorded: Reservation;
  readonly #servers = new Map<string, ServerMessages>();
  readonly #waiting: (() => void)[] = [];

  constructor(account: MemoryAccount) {
    this.#account = account;
    this.#limit = Math.min(account.limit / 16, MOST_BYTES);
    this.#arriving = account.open();
    this.#unrecorded = account.open();
  }

  open(server: string): Inflow {
    const messages = this.#messagesOf(server);
    const { large } = messages;
    let size = 0;
    // The oldest may always go on, or messages that are each half read would wait for one another for ever.
    const isOldest = (): boolean => [...large].find(([, at]) => performance.now() - at < STALLED_MS)?.[0] === inflow;
    const mayGoOn = (): boolean =>
      !large.has(inflow) || (this.#hasRoom() && (this.#arriving.bytes <= this.#limit || isOldest()));
    const inflow: Inflow = {
      add: (bytes) => {
        size += bytes;
        if (size <= SMALL_BYTES) return;
        this.#count(this.#arriving, large.has(inflow) ? bytes : size);
        large.set(inflow, performance.now());
        if (mayGoOn()) return;
        large.set(inflow, Infinity);
        return this.#holdBack(messages, mayGoOn).then(() => {
          if (large.has(inflow)) large.set(inflow, performance.now());
        });
      },
      end: () => {
        if (large.delete(inflow)) this.#count(this.#arriving, -size);
        size = 0;
      },
    };
    return inflow;
  }

  /** For a message that has arrived whole: gives a promise if it must wait before it is parsed, and counts it meanwhile. */
  beforeParsing(server: string, bytes: number): Promise<void> | undefined {
    if (bytes <= SMALL_BYTES) return;
    this.#count(this.#arriving, bytes);
    return this.#holdBack(this.#messagesOf(server), this.#hasRoom).then(() => this.#count(this.#arriving, -bytes));
  }

  /** Has a result recorded, and counts it and its payload meanwhile. A large one waits its turn first. */
  record<T>(result: unknown, record: () => Promise<T>): Promise<T> {
    const bytes = 2 * sizeOf(result);
    if (bytes <= SMALL_BYTES) return record();
    if (isObject(result)) [result.content, result.structuredContent].forEach(memoizeJson);
    this.#count(this.#unrecorded, bytes);
    const recording = bytes > PACED_BYTES ? this.#account.pacer.turn().then(record) : record();
    return recording.finally(() => this.#count(this.#unrecorded, -bytes));
  }

  /** When a message of this server was last held back. Until then, the server's silence was not its own doing. */
  heldBackUntil(server: string): number {
    const messages = this.#servers.get(server);
    return messages?.heldBack ? performance.now() : (messages?.resumedAt ?? 0);
  }

  #messagesOf(server: string): ServerMessages {
    const messages = this.#servers.get(server) ?? { large: new Map(), heldBack: 0, resumedAt: 0 };
    this.#servers.set(server, messages);
    return messages;
  }

  readonly #hasRoom = (): boolean => this.#unrecorded.bytes <= this.#limit;

  #count(reservation: Reservation, bytes: number): void {
    reservation.resize(reservation.bytes + bytes);
    if (bytes < 0) for (const wake of this.#waiting.splice(0)) wake();
  }

  /** Resolves when bytes have been freed, or when a message may have come to count as stalled. */
  #nextChange(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting.push(resolve);
      setTimeout(resolve, STALLED_MS).unref();
    });
  }

  async #holdBack(messages: ServerMessages, mayGoOn: () => boolean): Promise<void> {
    messages.heldBack++;
    do {
      while (!mayGoOn()) await this.#nextChange();
      await this.#account.pacer.turn();
    } while (!mayGoOn());
    messages.heldBack--;
    messages.resumedAt = performance.now();
  }
}
