// Checks a decision against its approval, and records it.
import { DECISIONS } from '../../lib/contracts/approvals.ts';
import { textResult } from '../../lib/mcp/results.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import type { Caller } from '../auth/caller.ts';
import { canRead } from '../auth/visibility.ts';
import { recordOutcome } from '../calls/outcomes.ts';
import type { Journals } from '../journal/journals.ts';
import type { JournalTransaction, RerunAfter } from '../journal/transaction.ts';
import type { Approval } from '../state/approvals.ts';
import type { Call } from '../state/calls.ts';
import type { CallEnd, Signed } from '../state/events.ts';
import type { Decision } from './deciders.ts';

function invalidDecision(message: string, path: string, expected: string): Refusal {
  return refuse('invalid_request', message, { errors: [{ path, message: expected }] });
}

/** Refuses a decision that comes too late, or that does not answer what the approval asks now. */
export function requireAnswers(approval: Approval, { decision, args, revision }: Decision): void {
  const { id } = approval;
  if (approval.decision?.verdict === 'expired') throw refuse('approval_expired', `Approval ${id} has expired.`);
  if (approval.decision)
    throw refuse(
      'already_decided',
      `Approval ${id} is no longer open: ${approval.decision.verdict}, by ${approval.decision.by}.`,
    );
  const { kind } = approval.opened;
  const fitting: readonly string[] = DECISIONS[kind];
  if (!fitting.includes(decision)) {
    const expected = `expected one of: ${fitting.join(', ')}`;
    throw invalidDecision(`${decision} does not answer an approval of kind ${kind}.`, 'decision', expected);
  }
  if (args && decision !== 'approve')
    throw invalidDecision(`${decision} sends no arguments of its own.`, 'args', 'allowed only with approve');
  if (revision !== undefined && revision !== approval.revision)
    throw refuse('conflict', `The arguments or reasons of ${id} have changed since you saw them.`, {
      hint: 'Read the approval again, and decide on what it holds now.',
    });
}

/** What the journal keeps of every decision, beside its actor. */
export function signatureOf({ reason, on_behalf_of, elicited }: Decision): Signed {
  return { reason, on_behalf_of, elicited };
}

export function recordDecision(tx: JournalTransaction, { id }: Approval, request: Decision): void {
  tx.record('approval.decided', { approval_id: id, decision: request.decision, ...signatureOf(request) });
}

/** Records a decision that sends nothing. */
export function settle(tx: JournalTransaction, approval: Approval, request: Decision): RerunAfter | undefined {
  const { opened } = approval;
  const loading = opened.kind === 'unknown_outcome' ? tx.useSubject() : undefined;
  if (loading) return loading;
  recordDecision(tx, approval, request);
  if (opened.kind !== 'unknown_outcome') return;
  const outcome: CallEnd =
    request.decision === 'happened'
      ? {
          status: 'success',
          result: textResult(`A person confirmed that this call of ${opened.tool} ran. Its own result was lost.`),
        }
      : {
          status: 'failed',
          refusal: refuse('server_failed', `A person confirmed that this call of ${opened.tool} did not run.`, {
            hint: 'It may be made again.',
          }).toRecord(),
        };
  recordOutcome(tx, tx.state.calls.withId(opened.tool_call_id) as Call, outcome);
}

/** Voids the approval that holds a call of the caller's own, if it is still open, so that the call is never sent. */
export function withdrawHeldCall(journals: Journals, caller: Caller, journalId: string, callId: string): Promise<void> {
  return journals.decide(journalId, caller, (tx) => {
    const approval = canRead(caller, tx.state) && tx.state.approvals.withCallId(callId);
    if (!approval || approval.decision) return;
    tx.record('approval.decided', { approval_id: approval.id, decision: 'voided', reason: 'Its caller cancelled it.' });
    // The caller knows how it ended, so the same call is a new one from now on.
    tx.record('approval.repeated', { approval_id: approval.id });
  });
}
