import type { Keyring } from '../access/keyring.ts';
import type { Store } from '../store/store.ts';
import type { EventRow } from '../store/tables.ts';
import { EMPTY, follow, headProblem, type Tip } from './chain.ts';

const PAGE = 1000;

export interface Walk {
  tip: Tip;
  /** The first thing found wrong. The walk stops there. */
  problem?: string;
}

/** Goes through a journal up to its signed head, checking every link, and hands each sound event to `visit`. */
export async function walk(store: Store, keyring: Keyring, id: string, visit?: (row: EventRow) => void): Promise<Walk> {
  // The head comes first: events appended after it was read are simply not part of this walk.
  const head = await store.journals.head(id);
  let tip = EMPTY;
  for (;;) {
    const rows = await store.journals.events(id, tip.seq, PAGE);
    for (const row of rows) {
      if (tip.seq === (head?.seq ?? 0)) {
        const moved = ((await store.journals.head(id))?.seq ?? 0) >= row.seq;
        if (moved) return { tip, problem: head && headProblem(head, tip) };
        return { tip, problem: head ? `event ${row.seq} lies past the head` : 'the head is missing' };
      }
      const next = follow(keyring, row, tip);
      if (typeof next === 'string') return { tip, problem: next };
      visit?.(row);
      tip = next;
    }
    if (rows.length < PAGE) return { tip, problem: head && headProblem(head, tip) };
  }
}
