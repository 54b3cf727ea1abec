// The arguments that a person approves in place of the caller's own.
import { canonicalJson, changedMembers, type JsonObject } from '../../lib/json.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import { editedArguments } from '../calls/masking/arguments.ts';
import type { CheckContext } from '../calls/types.ts';
import type { Approval } from '../state/approvals.ts';
import { fingerprintField } from '../state/fingerprint.ts';
import type { State } from '../state/state.ts';
import type { Decision } from './deciders.ts';
import { approvalView } from './views.ts';

/**
 * Edited arguments as the server takes them. A person may leave in the masks that they were shown, and may use either
 * spelling of a name: a value under a safe name replaces the old one that is left under the server's own.
 */
export function resolveEdit(
  edited: JsonObject,
  state: State,
  approval: Approval,
  toOwnNames: (args: JsonObject) => JsonObject,
): JsonObject {
  const shown = approvalView(state, approval);
  const args = editedArguments(edited, [shown.args, shown.requested_args], state);
  if (args instanceof Refusal) throw editRefused(args);
  const changed = new Set(changedMembers(approval.opened.args, args));
  const given = Object.entries(args);
  const changes = Object.fromEntries(given.filter(([name]) => changed.has(name)));
  const own = toOwnNames(changes);
  return own === changes ? args : { ...Object.fromEntries(given.filter(([name]) => !changed.has(name))), ...own };
}

export function isEdit({ opened }: Approval, { args }: Decision): boolean {
  return args !== undefined && canonicalJson(args) !== canonicalJson(opened.args);
}

export function editRefused({ code, message, details }: Refusal): Refusal {
  return refuse(code, `The edited call was refused. ${message}`, {
    ...details,
    hint: 'Nothing was sent, and the approval is still open with the arguments that it had.',
  });
}

/** Records arguments that have passed the checks. The votes for the earlier ones no longer count. */
export function recordEdit({ tx, request, identity }: CheckContext, approval: Approval, decision: Decision): void {
  tx.record('approval.edited', {
    approval_id: approval.id,
    tool: request.tool,
    args: request.args,
    ...fingerprintField(identity.fingerprint),
    identity: identity.fields && identity.digest,
    changed: changedMembers(approval.opened.args, request.args),
    on_behalf_of: decision.on_behalf_of,
  });
}
