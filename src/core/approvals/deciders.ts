// Who may decide an approval.
import type { ApprovalReason, DecideRequest } from '../../lib/contracts/approvals.ts';
import { refuse } from '../../lib/refusal.ts';
import { type Caller, isAdmin, requireKey } from '../auth/caller.ts';
import type { Approval } from '../state/approvals.ts';
import { countsFor, personNamed } from '../state/quorum.ts';
import type { State } from '../state/state.ts';

/** A decision, with whether the user gave it in a form that their own MCP client showed them. */
export interface Decision extends DecideRequest {
  elicited?: true;
}

/** A caller who may read a journal is its owner, an overseer or an admin. The owner may not decide on its own calls. */
export function requireNotOwner(decider: Caller, { origin }: State): void {
  if (decider.key !== origin?.owner || isAdmin(decider)) return;
  throw refuse('forbidden', 'A key cannot decide on its own call.', {
    hint: 'Ask someone who oversees this task type.',
  });
}

/**
 * Whether a program of the operator's opened the task. The key of an automatic task, or of a call outside any task, lies
 * in a client's config, where its model can read it.
 */
function hasTrustedOpener({ task }: State): boolean {
  return !!task && !task.automatic;
}

function requireConfirmer(decider: Caller, state: State): void {
  if (!hasTrustedOpener(state)) return requireNotOwner(decider, state);
  if (decider.key === state.origin?.owner || isAdmin(decider)) return;
  throw refuse('forbidden', "Only the task's user can confirm this call.", {
    hint: 'They answer in their MCP client, or through the key that opened the task.',
  });
}

/** A backend may relay an overseer's decision on a task that it opened itself, but never that of the task's own user. */
function requireOverseerRelayed(decider: Caller, state: State, person: string): void {
  const { origin, task } = state;
  if ([origin?.owner, origin?.userId].some((name) => name && personNamed(name) === personNamed(person)))
    throw refuse('forbidden', 'Nobody can decide on their own call.', { hint: 'Relay the decision of an overseer.' });
  if (!task || !hasTrustedOpener(state) || !decider.role.oversee.has(task.type)) requireNotOwner(decider, state);
}

export function requireApprover({ roleName }: Caller, reasons: ApprovalReason[]): void {
  if (reasons.some((reason) => countsFor(reason, roleName))) return;
  const roles = [...new Set(reasons.flatMap(({ approvers = [] }) => approvers))];
  throw refuse('forbidden', `The role ${roleName} may not decide this approval.`, {
    hint: `Ask someone with one of these roles: ${roles.join(', ')}.`,
  });
}

/** Refuses a caller who can read an approval, but may not decide it. */
export function requireDecider(decider: Caller, state: State, approval: Approval, decision: Decision): void {
  const isConfirmation = approval.opened.kind === 'confirmation';
  if (decision.elicited) {
    if (isConfirmation) return;
    throw refuse('forbidden', 'This call needs the approval of an overseer, which its user cannot give.');
  }
  requireKey(decider, 'decide approvals');
  const person = decision.on_behalf_of;
  if (person !== undefined && !decider.role.relay_decisions)
    throw refuse('forbidden', `The role ${decider.roleName} may not decide on behalf of others.`, {
      hint: 'Leave out on_behalf_of, or give the role `relay_decisions: true`.',
    });
  if (isConfirmation) return requireConfirmer(decider, state);
  if (person === undefined) requireNotOwner(decider, state);
  else requireOverseerRelayed(decider, state, person);
  requireApprover(decider, approval.opened.reasons);
}
