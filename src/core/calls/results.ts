import type { ToolResult } from '../../lib/mcp/connection.ts';
import { textResult } from '../../lib/mcp/results.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import type { Journals } from '../journal/journals.ts';
import { RetryWhen } from '../journal/transaction.ts';
import type { Approval } from '../state/approvals.ts';
import { type Call, outcomeOf } from '../state/calls.ts';
import { REPEAT_TOOL } from '../tools/names.ts';
import { isDirectJournal } from './direct.ts';
import type { Answer, CallResult } from './types.ts';

/** Fetches those results of `calls` that were too large to keep in memory, if there are any. */
export function loadResults(journals: Journals, calls: Iterable<Call>): RetryWhen | undefined {
  const loads: Promise<void>[] = [];
  for (const call of calls) {
    const { end } = call;
    if (!end?.hasResult || call.result) continue;
    loads.push(
      journals.event(call.journalId, end.seq).then((event) => {
        if (event.type === 'call.finished' && call.end === end) call.result = event.data.result;
      }),
    );
  }
  if (loads.length > 0) return new RetryWhen(Promise.all(loads));
}

/** What the caller of a call that has ended is told. `result` is given when it is at hand but not in the fold. */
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
      outcome: status === 'error' ? outcomeOf(call) : undefined,
    };
  }
  return Refusal.from({
    code: 'server_failed',
    message: `${start.tool} gave no result.`,
    ...refusal,
    tool_call_id: start.tool_call_id,
    outcome: outcomeOf(call),
  });
}

/** Marks an answer as that of an earlier call. */
export function asRepeat(answer: Answer): Answer {
  if (!(answer instanceof Refusal)) return { ...answer, repeatOf: answer.repeatOf ?? answer.callId };
  answer.details.repeat_of ??= answer.details.tool_call_id;
  return answer;
}

/** What a model must be told beside a result: that it is not fresh, or that its write may have run despite its error. */
export function noteOn({ callId, journalId, status, outcome, repeatOf }: CallResult): string | undefined {
  const search: string[] = [];
  if (repeatOf !== undefined && status !== 'pending') {
    search.push('This is the answer to the same call made earlier. Nothing was sent again.');
    if (!isDirectJournal(journalId))
      search.push(`Only if it must run a second time, call ${REPEAT_TOOL} with tool_call_id "${callId}".`);
  }
  if (outcome === 'unknown')
    search.push(
      'The write may have run despite this error. Do not send it again, even reworded, before you have checked.',
    );
  return search.join(' ') || undefined;
}

/** A result with its note as a last block. */
export function withNote(call: CallResult, result = call.result): ToolResult {
  const note = noteOn(call);
  return note ? { ...result, content: [...result.content, { type: 'text', text: note }] } : result;
}

/** What the caller is told of a call that was put to a person and has not been sent. */
export function heldCallAnswer(journalId: string, { id, ask, openedAt, decision, refusal }: Approval): Answer {
  const details = { approval_id: id, tool_call_id: ask.tool_call_id };
  if (!decision) {
    const why = ask.reasons.map(({ message }) => message).join(' ');
    const note = `${ask.tool} has not run: it needs a person's approval (${id}). ${why} It will be sent once approved. Repeat this call later, unchanged, for its result.`;
    return {
      callId: ask.tool_call_id,
      journalId,
      status: 'pending',
      result: textResult(note),
      at: openedAt,
      approvalId: id,
    };
  }
  if (refusal) return Refusal.from({ ...refusal, ...details });
  const again = 'If it is still needed, make the call again. If you gave it a tool_call_id, give a new one.';
  if (decision.verdict === 'expired')
    return refuse('approval_expired', `Nobody approved this call of ${ask.tool} in time.`, { ...details, hint: again });
  const reason = decision.reason ? ` ${decision.reason}` : '';
  if (decision.verdict === 'voided')
    return refuse('approval_rejected', `This call of ${ask.tool} was withdrawn.${reason}`, { ...details, hint: again });
  return refuse('approval_rejected', `A person rejected this call of ${ask.tool}.${reason}`, {
    ...details,
    hint: 'Do not repeat it or reword it. Tell the user.',
  });
}
