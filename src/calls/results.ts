import type { Approval } from '../approvals/log.ts';
import { Again } from '../journal/draft.ts';
import type { Journals } from '../journal/journals.ts';
import { Refusal, refuse } from '../refusal.ts';
import { textResult } from '../servers/results.ts';
import type { Call } from './log.ts';
import type { CallResult } from './types.ts';

/** Fetches those results of `calls` that were too large to keep in memory, if there are any. */
export function loadResults(journals: Journals, calls: Iterable<Call>): Again | undefined {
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
  if (loads.length > 0) return new Again(Promise.all(loads));
}

/** What the caller of a call that has ended is told. `result` is given when it is at hand but not in the fold. */
export function answerOf(call: Call, result = call.result): CallResult | Refusal {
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
    };
  }
  return Refusal.from({
    code: 'server_failed',
    message: `${start.tool} gave no result.`,
    ...refusal,
    tool_call_id: start.tool_call_id,
  });
}

/** What the caller is told of a call that was put to a person and has not been sent. */
export function answerWhileUnsent(
  journalId: string,
  { id, ask, openedAt, decision, refusal }: Approval,
): CallResult | Refusal {
  const details = { approval_id: id, tool_call_id: ask.tool_call_id };
  if (!decision) {
    const why = ask.reasons.map(({ message }) => message).join(' ');
    const note = `${ask.tool} has not run: it needs a person's approval (${id}). ${why} It will be sent once approved. Repeat this call later for its result.`;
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
  const again = 'If it is still needed, make the call again under a new tool_call_id.';
  if (decision.verdict === 'expired')
    return refuse('approval_expired', `Nobody approved this call of ${ask.tool} in time.`, { ...details, hint: again });
  const reason = decision.reason ? ` ${decision.reason}` : '';
  if (decision.verdict === 'voided')
    return refuse('approval_rejected', `This call of ${ask.tool} was withdrawn.${reason}`, { ...details, hint: again });
  return refuse('approval_rejected', `A person rejected this call of ${ask.tool}.${reason}`, {
    ...details,
    hint: 'Do not repeat it. Tell the user.',
  });
}
