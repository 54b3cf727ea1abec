import type { ApprovalReason, HoldKind } from '../../lib/contracts/approvals.ts';
import { canonicalJson } from '../../lib/json.ts';
import { ownerIn } from './actors.ts';
import type { EventData } from './events.ts';

/** One person's yes to a held call. It answers only the reasons that had been `shown` by then. */
export type Vote = EventData['approval.voted'] & { by: string; at: number; shown: readonly ApprovalReason[] };

/** What makes a reason the same one at a later check, when its message may give other figures. */
export function reasonKey({ rule, message, confirm }: ApprovalReason): string {
  return canonicalJson([rule ?? message, !!confirm]);
}

export function isAmong(reason: ApprovalReason, reasons: readonly ApprovalReason[]): boolean {
  return reasons.map(reasonKey).includes(reasonKey(reason));
}

/** A name in the form by which people are told apart, so that Ann counts once whether she signs in or is relayed. */
export function personNamed(name: string): string {
  return name
    .replace(/^oidc\//, '')
    .normalize('NFKC')
    .trim()
    .toLowerCase();
}

export function voterOf({ by, on_behalf_of }: Pick<Vote, 'by' | 'on_behalf_of'>): string {
  return personNamed(on_behalf_of ?? ownerIn(by));
}

/** Whether a role's vote counts towards a reason. An admin's always does, as that of one person. */
export function countsFor({ confirm, approvers }: ApprovalReason, role: string): boolean {
  return !confirm && (!approvers || role === 'admin' || approvers.includes(role));
}

/** Whether a vote is of the kind and role that a reason asks for. */
export function suits({ kind, role }: Vote, reason: ApprovalReason): boolean {
  return kind === 'confirmation' ? !!reason.confirm : countsFor(reason, role);
}

/** How many different people have said a yes that counts towards a reason. */
export function agreedTo(reason: ApprovalReason, votes: readonly Vote[]): number {
  const counted = votes.filter((vote) => suits(vote, reason) && isAmong(reason, vote.shown));
  return new Set(counted.map(voterOf)).size;
}

/**
 * What a held call still waits for, or undefined if it may be sent. Its user is asked first, so that no overseer is
 * troubled with a call that the user does not want.
 */
export function awaitedKind(reasons: readonly ApprovalReason[], votes: readonly Vote[] = []): HoldKind | undefined {
  const unmet = reasons.filter((reason) => agreedTo(reason, votes) < (reason.quorum ?? 1));
  if (unmet.length === 0) return undefined;
  return unmet.some(({ confirm }) => confirm) ? 'confirmation' : 'rule';
}
