import type { Caller } from '../access/caller.ts';
import type { Core } from '../core.ts';
import { ServerFault } from '../servers/fault.ts';
import type { CallContext } from '../servers/server.ts';
import type { Dispatch } from './endings.ts';

function notSent(): ServerFault {
  const message = 'This replica was out of touch with the store for too long, so the call was not sent.';
  return new ServerFault('store_unavailable', message, { mayHaveRun: false, transient: false });
}

/**
 * A process that stalls between journalling a write and sending it may have been given up for dead. Unless its lease
 * has been unbroken since `decidedAt`, the journal must still show the call, and its run, as this process's.
 */
export function recheckOf(
  { store, journals }: Core,
  { journalId, seq, start }: Dispatch,
  { lease }: Caller,
  decidedAt: number,
): CallContext['recheck'] {
  const { processes } = store;
  const askStore = async (): Promise<ServerFault | undefined> => {
    await processes.renew(start.process);
    const askedAt = performance.now();
    const isOurs = await journals.read(journalId, ({ calls, runs }) => {
      const call = calls.at(journalId, seq);
      const isSame = call?.start.process === start.process && call.start.dispatch === start.dispatch;
      return isSame && call.status === 'running' && (!lease || runs.holds(lease));
    });
    return isOurs && processes.lease.unbrokenSince(askedAt) ? undefined : notSent();
  };
  return () => (processes.lease.unbrokenSince(decidedAt) ? undefined : askStore().catch(notSent));
}
