import type { JournalTransaction } from './transaction.ts';

/** Withdraws the calls that wait for approval. Whether a write ran stays an open question whatever the task does. */
export function voidApprovals(draft: JournalTransaction, reason: string): void {
  for (const { id, ask } of [...draft.state.approvals.open]) {
    if (ask.kind === 'rule') draft.record('approval.decided', { approval_id: id, decision: 'voided', reason });
  }
}

/** Ends the approvals that nobody decided in time. */
export function expireApprovals(draft: JournalTransaction): void {
  for (const { id, ask } of [...draft.state.approvals.open]) {
    if (ask.expires_at === undefined || draft.now < ask.expires_at) continue;
    draft.record('approval.decided', { approval_id: id, decision: 'expired' }, { ...draft.cause, actor: 'system' });
  }
}
