import { entryFor, storedAnswer } from '../../../core/calls/ledger.ts';
import { loadResults, withNote } from '../../../core/calls/results.ts';
import type { CallResult } from '../../../core/calls/types.ts';
import type { Journals } from '../../../core/journal/journals.ts';
import { type JournalTransaction, RerunAfter } from '../../../core/journal/transaction.ts';
import type { EventOf } from '../../../core/state/events.ts';
import type { RecordedStep } from '../../../core/state/runs.ts';
import { CALL_TOOL } from '../../../core/tools/search-mode.ts';
import { type ModelReply, type ToolCallPart, toolCallsOf } from '../../../infra/models/types.ts';
import { parseExactly } from '../../../lib/exact-numbers.ts';
import { isObject, stringifyJson } from '../../../lib/json.ts';
import type { ToolResult } from '../../../lib/mcp/connection.ts';
import { errorResult } from '../../../lib/mcp/results.ts';
import { Refusal } from '../../../lib/refusal.ts';

export type ReplyEvent = EventOf<'model.replied'>;

/** A tool call in a reply. `callId` comes from its position, never from the provider, which may repeat its ids. */
export interface RequestedCall extends ToolCallPart {
  callId: string;
  /** The name that the model called, which is not `name` for a tool that it found by a search. */
  calledAs: string;
}

/** The call inside a call of `tool_call`, if it is well formed. Its numbers stay exact, or are refused later. */
function innerCall({ name, arguments: text }: ToolCallPart): Pick<ToolCallPart, 'name' | 'arguments'> | undefined {
  if (name !== CALL_TOOL) return;
  try {
    const outer = parseExactly(text);
    if (!isObject(outer)) return;
    const { name: inner, arguments: args = {}, ...rest } = outer;
    if (typeof inner !== 'string' || Object.keys(rest).length > 0) return;
    return { name: inner, arguments: typeof args === 'string' ? args : stringifyJson(args) };
  } catch {
    return;
  }
}

export function callsIn({ seq, data }: ReplyEvent): RequestedCall[] {
  return toolCallsOf(data.message).map((part, index) => ({
    ...part,
    ...innerCall(part),
    callId: `turn-${seq}-${index + 1}`,
    calledAs: part.name,
  }));
}

/** The key of the step that records the correction for a reply with no tool call. */
export function correctionKey({ seq }: ReplyEvent): string {
  return `turn-${seq}`;
}

/** Whether the provider's filter, or the model's refusal, is the whole of the answer. */
export function isDeclined({ finish, message }: ModelReply): boolean {
  return finish === 'filtered' && toolCallsOf(message).length === 0;
}

export function resultOf(answer: CallResult | Refusal): ToolResult {
  if (answer instanceof Refusal) return errorResult(answer.toText());
  const { result, cause } = answer;
  // A run pauses for its own approvals, and has no tool to wait with.
  if (answer.status === 'pending')
    return errorResult(`This call has not run: it needs a person's approval (${answer.approvalId}), and is sent then.`);
  if (!cause) return withNote(answer);
  return { ...result, content: [{ type: 'text', text: Refusal.from(cause).toText() }, ...result.content] };
}

export function resultOfStep({ value, refusal }: Omit<RecordedStep, 'run_id' | 'key'>): ToolResult {
  return refusal ? resultOf(Refusal.from(refusal)) : (value as ToolResult);
}

/** The result of each call, from the journal. Every call gets one, even if its run ended before it was made. */
export function recordedResults(
  journals: Journals,
  tx: JournalTransaction,
  callIds: string[],
): Map<string, ToolResult> | RerunAfter {
  const loading = loadResults(
    journals,
    callIds.flatMap((id) => entryFor(tx.state, id)?.call ?? []),
  );
  if (loading) return loading;
  const results = new Map<string, ToolResult>();
  for (const id of callIds) {
    const step = tx.state.runs.steps.get(id);
    if (step) {
      results.set(id, resultOfStep(step));
      continue;
    }
    const entry = entryFor(tx.state, id);
    const answer = (entry?.call ?? entry?.approval) && storedAnswer(journals, tx, entry);
    if (answer instanceof RerunAfter) return answer;
    results.set(
      id,
      answer ? resultOf(answer) : errorResult('This call was cancelled before it was made: its run was stopped.'),
    );
  }
  return results;
}
