import type { EventRow } from '../../infra/store/tables.ts';
import { messageOf } from '../../lib/errors.ts';
import { sizeOf } from '../../lib/memory-size.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import type { JournalEvent } from '../state/events.ts';
import type { State } from '../state/state.ts';
import { unseal } from './chain.ts';

export function journalDamaged(id: string, problem: string): Refusal {
  return refuse('journal_damaged', `The journal ${id} does not verify: ${problem}.`, {
    hint: 'Nothing more is done on it. An operator can run `taskward audit verify` and restore a backup.',
  });
}

/** Gives a stored event to a reducer, with its size in memory. If that throws, only this journal counts as damaged. */
export function applyRow(row: EventRow, reduce: (event: JournalEvent, bytes: number) => unknown): void {
  try {
    const event = unseal(row);
    reduce(event, sizeOf(event.data));
  } catch (error) {
    throw refuse('journal_damaged', `Event ${row.seq} of ${row.journal_id} cannot be applied: ${messageOf(error)}.`, {
      hint: 'Nothing more is done on this journal. An operator can read it with `taskward audit`.',
    });
  }
}

export function applyToState(state: State, row: EventRow): void {
  applyRow(row, (event, bytes) => state.apply(event, bytes, Buffer.byteLength(row.payload ?? '')));
}
