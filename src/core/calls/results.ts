import { entry } from '../../config/load.ts';
import { changedMembers, type JsonObject, stringifyJson } from '../../lib/json.ts';
import type { ToolResult } from '../../lib/mcp/connection.ts';
import { textResult } from '../../lib/mcp/results.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import type { Journals } from '../journal/journals.ts';
import { RerunAfter } from '../journal/transaction.ts';
import type { Approval } from '../state/approvals.ts';
import { type Call, outcomeOf } from '../state/calls.ts';
import { REPEAT_TOOL, WAIT_TOOL } from '../tools/names.ts';
import { isDirectJournal } from './direct.ts';
import { mismatchIn } from './mismatch.ts';
import type { Answer, CallResult } from './types.ts';

/** Fetches those results of `calls` that were too large to keep in memory, if there are any. */
export function loadResults(journals: Journals, calls: Iterable<Call>): RerunAfter | undefined {
  const missing = [...calls].filter(({ end, result }) => end?.hasResult && !result);
  if (missing.length > 0) return new RerunAfter(journals.loadResults(missing));
}

function editsIn(requested: JsonObject, sent: JsonObject): JsonObject {
  return Object.fromEntries(changedMembers(requested, sent).map((name) => [name, entry(sent, name) ?? null]));
}

/** Ends the message of a refusal of a call that was edited, which has no result to carry `editedArgs`. */
export function editNotice({ start: { requested, args } }: Call): string {
  return requested ? ` Before it was sent, a person changed ${changedMembers(requested.args, args).join(', ')}.` : '';
}

/** What the caller of a call that has ended is told. `result` is given when it is at hand but too large for the cached state. */
export function answerOf(call: Call, result = call.result): Answer {
  const { journalId, status, refusal, start, end } = call;
  if (result && end && (status === 'success' || status === 'error' || status === 'degraded')) {
    return {
      callId: start.tool_call_id,
      journalId,
      status,
      result,
      at: end.at,
      approvalId: start.approval_id,
      cause: refusal,
      outcome: status === 'success' ? undefined : outcomeOf(call),
      editedArgs: start.requested && editsIn(start.requested.args, start.args),
      isTaskRepeat: start.repeats !== undefined,
    };
  }
  return Refusal.from({
    code: 'server_failed',
    ...refusal,
    message: `${refusal?.message ?? `${start.tool} gave no result.`}${editNotice(call)}`,
    tool_call_id: start.tool_call_id,
    outcome: outcomeOf(call),
  });
}

/** The id of the call that an answer is about. */
export function callIdIn(answer: Answer): string {
  return answer instanceof Refusal ? String(answer.details.tool_call_id) : answer.callId;
}

export function resultIn(answer: Answer): ToolResult | undefined {
  return answer instanceof Refusal ? undefined : answer.result;
}

/** Marks an answer as that of an earlier call. */
export function asRepeat(answer: Answer): Answer {
  if (!(answer instanceof Refusal)) return { ...answer, repeatOf: answer.repeatOf ?? answer.callId };
  answer.details.repeat_of ??= answer.details.tool_call_id;
  return answer;
}

function repeatNote({ callId, journalId, at, isTaskRepeat }: CallResult): string {
  if (isTaskRepeat) return 'The repeat that you asked for has already run, and this is its answer.';
  const again = isDirectJournal(journalId)
    ? 'make this call once more'
    : `call ${REPEAT_TOOL} with tool_call_id "${callId}"`;
  const stored = `This is the stored answer of the same call, from ${new Date(at).toISOString()}. Nothing was sent again.`;
  return `${stored} Only if it must run a second time, ${again}.`;
}

/**
 * What a model must be told beside a result: that it was edited, is not fresh, may have run despite its error,
 * or differs from its description.
 */
export function noteOn(call: CallResult): string | undefined {
  const notes: string[] = [];
  if (call.editedArgs)
    notes.push(
      `A person changed this call before approving it. It ran with ${stringifyJson(call.editedArgs)} in place of what you gave. Tell the user, and do not make up the difference.`,
    );
  if (call.repeatOf !== undefined && call.status !== 'pending') notes.push(repeatNote(call));
  if (call.outcome === 'unknown')
    notes.push(
      'The write may have run despite this error. Do not send it again, even reworded, before you have checked.',
    );
  const mismatch = mismatchIn(call.result);
  if (mismatch)
    notes.push(`The call succeeded, but its answer does not match the API's own description (${mismatch}).`);
  return notes.join(' ') || undefined;
}

/** A result with its note as a last block. */
export function withNote(call: CallResult): ToolResult {
  const { result } = call;
  const note = noteOn(call);
  return note ? { ...result, content: [...result.content, { type: 'text', text: note }] } : result;
}

/** The answer for a call that has no outcome yet. If it was held, the answer says how to wait for one. */
export function pendingAnswer(call: Omit<CallResult, 'status' | 'result'>, note: string): CallResult {
  const next = call.approvalId && ` For its outcome, call ${WAIT_TOOL} with approval_id "${call.approvalId}".`;
  return { ...call, status: 'pending', result: textResult(note + (next ?? '')) };
}

/** What the caller is told of a call that was held for approval and has not been sent. */
export function heldCallAnswer(journalId: string, { id, opened, openedAt, decision, refusal }: Approval): Answer {
  const details = { approval_id: id, tool_call_id: opened.tool_call_id };
  if (!decision) {
    const why = [...new Set(opened.reasons.map(({ message, hint }) => hint ?? message))].join(' ');
    const awaited = opened.kind === 'confirmation' ? "the user's confirmation" : "a person's approval";
    const note = `${opened.tool} has not run: it is still waiting for ${awaited}. ${why} It will be sent once approved.`;
    return pendingAnswer({ callId: opened.tool_call_id, journalId, at: openedAt, approvalId: id }, note);
  }
  if (refusal) return Refusal.from({ ...refusal, ...details });
  const again = 'If it is still needed, make the call again. If you gave it a tool_call_id, give a new one.';
  if (decision.verdict === 'expired')
    return refuse('approval_expired', `Nobody approved this call of ${opened.tool} in time.`, {
      ...details,
      hint: again,
    });
  const reason = decision.reason ? ` ${decision.reason}` : '';
  if (decision.verdict === 'voided')
    return refuse('approval_rejected', `This call of ${opened.tool} was withdrawn.${reason}`, {
      ...details,
      withdrawn: true,
      hint: again,
    });
  return refuse(
    'approval_rejected',
    `A person rejected this ${opened.repeats === undefined ? 'call' : 'second sending'} of ${opened.tool}.${reason}`,
    {
      ...details,
      hint: 'Do not repeat it or reword it. Tell the user.',
    },
  );
}
