import type { Keyring } from '../../infra/store/signing/keyring.ts';
import type { Store } from '../../infra/store/store.ts';
import type { EventRow, HeadRow } from '../../infra/store/tables.ts';
import { EMPTY_TIP, verifyLink, headProblem, isErasedRow, type ChainTip } from './chain.ts';
import type { EventPages } from './pages.ts';

/** What it takes to read journals from a store and verify them. */
export interface JournalSource {
  store: Store;
  keyring: Keyring;
  pages: EventPages;
}

/** What a visitor returns to stop the walk before it reaches the head. */
export const STOP_WALK = Symbol('stop');

export interface Walk {
  tip: ChainTip;
  /** The first thing found wrong. The walk stops there. */
  problem?: string;
}

interface ErasedEnd {
  head: HeadRow;
  row: EventRow;
}

/**
 * A journal's head and last event, if that event is `journal.erased`. Only a walk shows whether the event is genuine.
 */
export async function erasureOf({ store, pages }: JournalSource, id: string): Promise<ErasedEnd | undefined> {
  const head = await store.journals.head(id);
  const row = head && (await pages.one(id, head.seq));
  return head && row?.type === 'journal.erased' ? { head, row } : undefined;
}

/**
 * Goes through a journal up to its signed head, checking every link, and hands each valid event to `visit`.
 * In a journal that was erased, that includes events without data.
 */
export async function walkChain(
  source: JournalSource,
  id: string,
  visit?: (row: EventRow, tip: ChainTip) => unknown,
  from = EMPTY_TIP,
): Promise<Walk> {
  const { store, keyring, pages } = source;
  // The head comes first: events appended after it was read are simply not part of this walk.
  let head = await store.journals.head(id);
  let erased = false;
  let tip = from;
  // An erasure that comes during the walk appends an event, which the pages listed before it do not include.
  async function* toTheHead(): AsyncGenerator<EventRow[]> {
    yield* pages.ofJournal(id, from.seq);
    if (erased && tip.seq < (head?.seq ?? 0)) yield* pages.ofJournal(id, tip.seq);
  }
  for await (const rows of toTheHead()) {
    for (const row of rows) {
      if (tip.seq === (head?.seq ?? 0)) {
        // A row past the head is legitimate only if the head has moved on since it was read.
        const moved = ((await store.journals.head(id))?.seq ?? 0) >= row.seq;
        if (moved) return { tip, problem: head && headProblem(head, tip) };
        return { tip, problem: head ? `event ${row.seq} lies past the head` : 'the head is missing' };
      }
      // The erasure may have come after the head was read, and the walk must reach it.
      const erasure: ErasedEnd | undefined = !erased && isErasedRow(row) ? await erasureOf(source, id) : undefined;
      if (erasure) {
        head = erasure.head;
        erased = true;
      }
      const next = verifyLink(keyring, row, tip, erased);
      if (typeof next === 'string') return { tip, problem: next };
      tip = next;
      if (visit?.(row, tip) === STOP_WALK) return { tip };
    }
  }
  return { tip, problem: head && headProblem(head, tip) };
}
