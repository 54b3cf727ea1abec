// Asks the user to confirm a held call, in a form that their own client shows and that no model sees.
import type { Gateway } from '../../../app/gateway.ts';
import { taskIdFor } from '../../../core/auth/visibility.ts';
import type { CallResult } from '../../../core/calls/types.ts';
import type { ApprovalView } from '../../../lib/contracts/approvals.ts';
import { isObject, type JsonObject, stringifyJson } from '../../../lib/json.ts';
import { Refusal } from '../../../lib/refusal.ts';
import { printable } from '../../../lib/untrusted-text.ts';
import { missingCapability } from './capabilities.ts';
import type { ClientRequest } from './client-request.ts';
import type { ProxiedRequest } from './proxied-request.ts';

const ELICIT = 'elicitation/create';

/** A longer value is cut, so that it cannot push the other arguments out of sight. */
const MAX_VALUE_LENGTH = 2000;

/** The field is required and has no default, since some clients accept a form by themselves if it needs no input. */
const FORM = {
  type: 'object',
  properties: { confirm: { type: 'boolean', title: 'Yes, make this call' } },
  required: ['confirm'],
};

function argumentLine([name, value]: [string, unknown]): string {
  const json = stringifyJson(value);
  const more = json.length - MAX_VALUE_LENGTH;
  const shown = more > 0 ? `${json.slice(0, MAX_VALUE_LENGTH).toWellFormed()}… (and ${more} more characters)` : json;
  return `${stringifyJson(name).slice(1, -1)}: ${shown}`;
}

function questionOf({ tool, args, reasons }: ApprovalView): string {
  const why = reasons.filter(({ confirm }) => confirm).map(({ message }) => message);
  return printable([...why, '', `${tool} would be called with:`, ...Object.entries(args).map(argumentLine)].join('\n'));
}

/** A form that was dismissed, or that came back without its field, decides nothing. */
function decisionIn({ action, content }: JsonObject = {}): 'approve' | 'reject' | undefined {
  if (action === 'decline') return 'reject';
  if (action !== 'accept' || !isObject(content) || typeof content.confirm !== 'boolean') return undefined;
  return content.confirm ? 'approve' : 'reject';
}

/** The approval may have been decided or edited meanwhile, or may lie in a task that this caller cannot read. */
function ignoreIfOutOfReach(error: unknown): undefined {
  if (!(error instanceof Refusal) || error.status >= 500 || error.status === 429 || error.status === 401) throw error;
}

/** Asks for the confirmation that a call waits for, if its client can, and gives what has then come of the call. */
export async function askToConfirm(
  { approvals, calls, clock }: Gateway,
  { transport: { caller, stateId }, capabilities, stateless }: ClientRequest,
  proxied: ProxiedRequest,
  call: CallResult,
): Promise<CallResult> {
  if (call.status !== 'pending' || !call.approvalId || missingCapability(capabilities, ELICIT)) return call;
  const approval = await approvals.get(caller, call.approvalId).catch(ignoreIfOutOfReach);
  if (approval?.kind !== 'confirmation' || approval.status !== 'open') return call;

  const shownAt = clock();
  const params = { message: questionOf(approval), requestedSchema: FORM };
  // If the client fails to answer, the call stays held.
  const answers = await proxied.ask({ confirmation: { method: ELICIT, params } }).catch(() => undefined);
  const decision = decisionIn(answers?.confirmation);
  if (!decision) return call;
  // A stateless client answers the form in a new request. Any other may have timed out while its user read it.
  const askedAt = stateless ? clock() : shownAt;
  const { id, revision, state_id, tool_call_id } = approval;
  proxied.confirmed = { journalId: state_id, callId: tool_call_id };
  await approvals.decide(caller, id, { decision, revision, elicited: true }, proxied).catch(ignoreIfOutOfReach);
  const shownIn = taskIdFor(caller, stateId);
  // A call that `task_wait` names may belong to an earlier task of the conversation.
  const where = { stateId: shownIn && call.journalId, shownIn };
  return calls.get(caller, call.callId, { ...where, approvalId: id, waitMs: 0, askedAt, client: proxied });
}
