// A person's yes to a held call, which may or may not be the last one needed.
import type { ApprovalReason, HoldKind } from '../../lib/contracts/approvals.ts';
import { canonicalJson } from '../../lib/json.ts';
import { refuse } from '../../lib/refusal.ts';
import type { Caller } from '../auth/caller.ts';
import type { JournalTransaction } from '../journal/transaction.ts';
import { type Approval, holdsCall } from '../state/approvals.ts';
import { awaitedKind, type Vote, voterOf } from '../state/quorum.ts';
import { type Decision, requireApprover } from './deciders.ts';
import { signatureOf } from './decisions.ts';

/** A vote to send a write again is an overseer's, as one for a rule is. */
function voteKindOf({ kind }: Approval['opened']): HoldKind {
  return kind === 'confirmation' ? kind : 'rule';
}

export function hasVoted(decider: Caller, { opened, votes }: Approval, on_behalf_of?: string): boolean {
  const person = voterOf({ by: decider.actor, on_behalf_of });
  return votes.some((vote) => vote.kind === voteKindOf(opened) && voterOf(vote) === person);
}

export function requireFirstVote(decider: Caller, approval: Approval, { on_behalf_of }: Decision): void {
  if (!hasVoted(decider, approval, on_behalf_of)) return;
  throw refuse('already_decided', `${on_behalf_of ?? decider.key} has already approved this call.`, {
    hint: 'It waits for the approval of another person.',
  });
}

/** A reason that held the call still has to be met after an edit, so that no edit gets round a quorum. */
function allReasons(before: ApprovalReason[], now: ApprovalReason[]): ApprovalReason[] {
  const keyOf = ({ rule, message, confirm }: ApprovalReason): string => canonicalJson([rule ?? message, !!confirm]);
  return [...new Map([...before, ...now].map((reason) => [keyOf(reason), reason])).values()];
}

/**
 * Records a vote unless it is the last one that the call needs, and says whether it did. The approval is opened again,
 * under the same id, if it now asks another question than before.
 */
export function recordVoteUnlessLast(
  tx: JournalTransaction,
  decider: Caller,
  approval: Approval,
  decision: Decision,
  { reasonsNow, wasEdited }: { reasonsNow: ApprovalReason[]; wasEdited: boolean },
): boolean {
  const { id, opened, actor, votes } = approval;
  const voted = { approval_id: id, kind: voteKindOf(opened), role: decider.roleName, ...signatureOf(decision) };
  const vote: Vote = { ...voted, by: decider.actor, at: tx.now };
  const isResend = !holdsCall(opened);
  // The user confirmed a write before it was first sent. Whether it may be paid twice is for its approvers to weigh.
  const reasons = isResend ? reasonsNow.filter(({ confirm }) => !confirm) : allReasons(opened.reasons, reasonsNow);
  if (isResend && reasons.length > 0) requireApprover(decider, reasons);
  const kind = awaitedKind(reasons, [...votes, vote]);
  if (!kind) return false;
  tx.record('approval.voted', voted);
  if (isResend) return true;
  if (wasEdited || kind !== opened.kind || canonicalJson(reasons) !== canonicalJson(opened.reasons))
    tx.record('approval.opened', { ...opened, kind, reasons, reopened: true }, { ...tx.cause, actor });
  return true;
}
