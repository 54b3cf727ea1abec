import type { Approval } from '../approvals/log.ts';
import { Again, type Draft } from '../journal/draft.ts';
import type { Journals } from '../journal/journals.ts';
import { type Refusal, refuse } from '../refusal.ts';
import { outcomeUnknown } from './checks/doubt.ts';
import type { Call } from './log.ts';
import { answerOf, answerWhileUnsent, loadResults } from './results.ts';
import type { CallResult } from './types.ts';

/** What a journal already holds about a call: its sending, the approval that it was put up for, or both. */
export interface Entry {
  call?: Call;
  approval?: Approval;
}

export function entryFor({ state }: Draft, callId: string): Entry {
  const approval = state.approvals.withCallId(callId);
  return { approval, call: state.calls.withId(approval?.ask.tool_call_id ?? callId) };
}

/**
 * The entry that a request repeats. Without a known id, the same call still finds its approval while that is open,
 * and, if it comes with no id at all, once more to collect the outcome.
 */
export function entryRepeatedBy(draft: Draft, callId: string | undefined, print: string): Entry | undefined {
  const known = callId === undefined ? {} : entryFor(draft, callId);
  if (known.call ?? known.approval) return known;
  const approval = draft.state.approvals.withPrint(print);
  if (approval && (!approval.decision || (callId === undefined && !approval.collected)))
    return entryFor(draft, approval.ask.tool_call_id);
}

export function unlessSameCall({ call, approval }: Entry, print: string): Refusal | undefined {
  const earlier = call?.start ?? approval?.ask;
  if (earlier?.print === print) return;
  return refuse(
    'call_id_reused',
    `This tool_call_id was already used for a call of ${earlier?.tool} with other arguments.`,
    {
      hint: 'Use a new tool_call_id for a new call.',
    },
  );
}

/** Whether repeating the call sends it again: it changed nothing and brought nothing, or it is safe to repeat. */
export function maySendAgain({ call, approval }: Entry): boolean {
  if (approval && !approval.collected) return false;
  return (
    call?.status === 'failed' ||
    (call?.status === 'unknown' && call.start.idempotent) ||
    (call?.status === 'invalid_output' && call.start.effect === 'read')
  );
}

/** The stored answer. A call that is still running is waited for. */
export function storedAnswer(
  journals: Journals,
  { state }: Draft,
  { call, approval }: Entry,
): CallResult | Refusal | Again {
  if (approval && (!call || call.seq < approval.seq)) return answerWhileUnsent(state.id, approval);
  if (!call) return refuse('not_found', 'There is no call with this tool_call_id.');
  if (call.status === 'running') return new Again(state.calls.nextEnd());
  if (call.status === 'unknown' && !call.start.idempotent)
    return outcomeUnknown(call.start.tool, state.approvals.doubting(call.start.tool_call_id)?.id);
  return loadResults(journals, [call]) ?? answerOf(call);
}

/** Notes on the approval that it has answered a repeat: under a new id, or with its outcome for the first time. */
export function noteRepeat(draft: Draft, { approval }: Entry, callId: string | undefined): void {
  if (!approval) return;
  const newId = callId !== undefined && draft.state.approvals.withCallId(callId) !== approval ? callId : undefined;
  if (newId || (approval.decision && !approval.collected))
    draft.record('approval.repeated', { approval_id: approval.id, tool_call_id: newId });
}
