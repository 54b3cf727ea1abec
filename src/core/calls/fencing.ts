import { notSent } from '../../infra/servers/fault.ts';
import type { SendContext } from '../../infra/servers/request-gate.ts';
import type { Store } from '../../infra/store/store.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import type { Caller } from '../auth/caller.ts';
import { checkStillWanted } from '../auth/conditions.ts';
import type { Journals } from '../journal/journals.ts';
import type { Dispatch } from './outcomes.ts';

function outOfTouch(): Refusal {
  return refuse(
    'store_unavailable',
    'This replica was out of touch with the store for too long, so the call was not sent.',
  );
}

/**
 * Checks the journal again just before a write is sent, in two cases. If the write waited in a server's queue, its task
 * or its run may have ended meanwhile. If this process's lease has lapsed since `decidedAt`, another replica may have
 * taken it for dead and declared the write's outcome unknown.
 */
export function fencingCheck(
  { store, journals }: { store: Store; journals: Journals },
  { journalId, seq, start }: Dispatch,
  { lease: runLease }: Caller,
  decidedAt: number,
): SendContext['beforeSend'] {
  if (start.effect === 'read') return undefined;
  const heldProcessLeaseSince = (since: number): boolean => !store.shared || store.processes.lease.heldSince(since);
  const askStore = async (): Promise<Refusal | undefined> => {
    if (store.shared) await store.processes.renew(start.process);
    const askedAt = performance.now();
    const objection = await journals.read(journalId, (state, now) => {
      const { calls, task } = state;
      const call = calls.at(journalId, seq);
      const isSame = call?.start.process === start.process && call.start.dispatch === start.dispatch;
      if (!isSame || call.status !== 'running') return outOfTouch();
      if (runLease && !state.runs.holds(runLease))
        return refuse('lease_lost', 'The run was stopped before this call was sent.');
      return task && checkStillWanted(task, call, now);
    });
    return objection ?? (heldProcessLeaseSince(askedAt) ? undefined : outOfTouch());
  };
  return (hasWaited) => {
    // The usual case gives no promise, so that the write is sent without another turn of the event loop.
    if (!hasWaited && heldProcessLeaseSince(decidedAt)) return undefined;
    return askStore()
      .catch(outOfTouch)
      .then((objection) => objection && notSent(objection.code, objection.message));
  };
}
