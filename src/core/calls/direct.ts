import { fingerprint } from '../../lib/ids.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';

const PREFIX = 'cl-';

/** The journal of a call outside any task. Its id follows from the call's, so one id can only ever make one journal. */
export function directJournalId(key: string, callId: string): string {
  return PREFIX + fingerprint(key, callId).slice(0, 24);
}

export function isDirectJournal(id: string): boolean {
  return id.startsWith(PREFIX);
}

export function noDirectCall(): Refusal {
  return refuse('not_found', 'This key has made no call with this id outside a task.', {
    hint: 'For a call in a task, add ?state_id=.',
  });
}
