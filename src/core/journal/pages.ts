import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { type EventSize, PAGE, splitIntoPages } from '../../infra/store/pages.ts';
import type { Store } from '../../infra/store/store.ts';
import type { EventRow } from '../../infra/store/tables.ts';
import type { MemoryAccount } from '../../lib/memory-account.ts';
import { SerialQueue } from '../../lib/serial-queue.ts';

/** Roughly the memory of a row, without its payload. */
const ROW_BYTES = 500;
/** Pages are read at once until they add up to this. The next one waits for a later turn of the event loop. */
const BYTES_PER_TURN = 2 ** 20;

/** Roughly the memory of rows that are being worked on: their text, and what is parsed from it. */
export function memoryOfRows(rows: number, payloadBytes: number): number {
  return rows * ROW_BYTES + payloadBytes * 2;
}

/** A caller who may be slow to take a page, and so must wait for room in the memory account. */
export interface PageHolder {
  owner: string;
  signal: AbortSignal;
}

/**
 * Reads events in pages that are bounded by bytes. A page is charged to the memory account until the next is asked for.
 * The gateway's own reads never wait for room, since the requests that hold it may be waiting for them. They stay small
 * because large pages are read one at a time, which also lets other requests run in between.
 */
export class EventPages {
  readonly #store: Store;
  readonly #account: MemoryAccount;
  readonly #turns = new SerialQueue();
  #bytesThisTurn = 0;

  constructor(store: Store, account: MemoryAccount) {
    this.#store = store;
    this.#account = account;
  }

  /** The events of a journal that follow event `after`, up to event `last`. They are not verified. */
  ofJournal(id: string, after = 0, last = Infinity, holder?: PageHolder): AsyncGenerator<EventRow[]> {
    const { journals } = this.#store;
    return this.#pages(
      after,
      async (from) => (from < last ? journals.eventSizes(id, from, Math.min(PAGE.rows, last - from)) : []),
      (from, to) => journals.events(id, from, to),
      holder,
    );
  }

  /** The events that claimed a name after the version `after`, in the order that they did. */
  ofClaims(name: string, after = 0): AsyncGenerator<(EventRow & { version: number })[]> {
    const { journals } = this.#store;
    return this.#pages(
      after,
      (from) => journals.claimantSizes(name, from, PAGE.rows),
      (from, to) => journals.claimants(name, from, to),
    );
  }

  async one(id: string, seq: number): Promise<EventRow | undefined> {
    for await (const [row] of this.ofJournal(id, seq - 1, seq)) return row?.seq === seq ? row : undefined;
  }

  async *#pages<Row>(
    after: number,
    sizesAfter: (after: number) => Promise<EventSize[]>,
    read: (after: number, last: number) => Promise<Row[]>,
    holder?: PageHolder,
  ): AsyncGenerator<Row[]> {
    let sizes: EventSize[];
    do {
      sizes = await sizesAfter(after);
      for (const page of splitIntoPages(sizes)) {
        const bytes = memoryOfRows(page.rows, page.bytes);
        const reservation = holder ? await this.#account.waitFor(bytes, holder) : this.#account.open();
        try {
          yield await this.#inTurn(bytes, () => {
            reservation.resize(bytes);
            return read(after, page.last);
          });
        } finally {
          reservation.release();
        }
        after = page.last;
      }
    } while (sizes.length === PAGE.rows);
  }

  #inTurn<T>(bytes: number, read: () => Promise<T>): Promise<T> {
    if (this.#bytesThisTurn + bytes <= BYTES_PER_TURN) {
      this.#bytesThisTurn += bytes;
      return read();
    }
    return this.#turns.run(async () => {
      await yieldToOthers();
      this.#bytesThisTurn = 0;
      return read();
    });
  }
}
