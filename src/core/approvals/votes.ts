// A person's yes to a held call, which may or may not be the last one needed.
import type { ApprovalReason, HoldKind } from '../../lib/contracts/approvals.ts';
import { canonicalJson } from '../../lib/json.ts';
import { refuse } from '../../lib/refusal.ts';
import type { Caller } from '../auth/caller.ts';
import { withoutSentSecrets } from '../calls/masking/sent-secrets.ts';
import type { JournalTransaction } from '../journal/transaction.ts';
import { type Approval, holdsCall } from '../state/approvals.ts';
import { awaitedKind, isAmong, reasonKey, suits, type Vote, voterOf } from '../state/quorum.ts';
import { type Decision, requireApprover } from './deciders.ts';
import { signatureOf } from './decisions.ts';

/** A vote to send a write again is an overseer's, as one for a rule is. */
function voteKindOf({ kind }: Approval['opened']): HoldKind {
  return kind === 'confirmation' ? kind : 'rule';
}

/** A person votes once, unless the approval has since gained a reason that they could answer. */
export function hasVoted(decider: Caller, { opened, votes }: Approval, on_behalf_of?: string): boolean {
  const person = voterOf({ by: decider.actor, on_behalf_of });
  return votes
    .filter((vote) => vote.kind === voteKindOf(opened) && voterOf(vote) === person)
    .some((vote) => opened.reasons.every((reason) => !suits(vote, reason) || isAmong(reason, vote.shown)));
}

export function requireFirstVote(decider: Caller, approval: Approval, { on_behalf_of }: Decision): void {
  if (!hasVoted(decider, approval, on_behalf_of)) return;
  throw refuse('already_decided', `${on_behalf_of ?? decider.key} has already approved this call.`, {
    hint: 'It waits for the approval of another person.',
  });
}

/** A reason that held the call still has to be met after an edit, so that no edit gets round a quorum. */
function allReasons(before: ApprovalReason[], now: ApprovalReason[]): ApprovalReason[] {
  return [...new Map([...before, ...now].map((reason) => [reasonKey(reason), reason])).values()];
}

/**
 * Records a vote unless it is the last one that the call needs, and says whether it did. The approval is opened again,
 * under the same id, if it now asks another question than before, as it does for a reason that nobody has been shown.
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
  const shown = tx.state.approvals.reasonsShown(approval);
  const vote: Vote = { ...voted, by: decider.actor, at: tx.now, shown };
  const now = withoutSentSecrets(reasonsNow, tx.state);
  const isResend = !holdsCall(opened);
  // The user confirmed a write before it was first sent. Whether it may be paid twice is for its approvers to weigh.
  const toMeet = isResend ? now.filter(({ confirm }) => !confirm) : allReasons(opened.reasons, now);
  if (isResend && toMeet.length > 0) requireApprover(decider, toMeet);
  const awaited = awaitedKind(toMeet, [...votes, vote]);
  if (!awaited) return false;
  tx.record('approval.voted', voted);
  const kind = isResend ? opened.kind : awaited;
  const reasons = isResend ? [...opened.reasons, ...toMeet.filter((reason) => !isAmong(reason, shown))] : toMeet;
  if (wasEdited || kind !== opened.kind || canonicalJson(reasons) !== canonicalJson(opened.reasons))
    tx.record('approval.opened', { ...opened, kind, reasons, reopened: true }, { ...tx.cause, actor });
  return true;
}
