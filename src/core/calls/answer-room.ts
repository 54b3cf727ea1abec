import { Refusal, refuse } from '../../lib/refusal.ts';
import type { ClientConnection } from './recipient.ts';
import type { Answer } from './types.ts';

/**
 * Makes room in memory for the answer to a call. If there is none, it returns a refusal that says what came of the call.
 * The result is in the journal by now, so the caller can fetch it later. An answer that is itself a refusal only loses
 * the earlier answer that it quotes.
 */
export function checkRoomFor(
  answer: Answer,
  client: ClientConnection | undefined,
  isWrite: boolean,
): Refusal | undefined {
  if (answer instanceof Refusal) {
    const { details } = answer;
    if (details.answer && client?.reserveAnswer?.(details.answer) === false) details.answer = undefined;
    return;
  }
  if (answer.status === 'pending' || client?.reserveAnswer?.(answer.result) !== false) return;
  const message = 'This call has ended and its result is stored, but Taskward has no memory to spare for sending it.';
  return refuse('overloaded', message, {
    hint: 'Read the answers that you have left unread. Then repeat the same call, unchanged: no write is sent again.',
    retry_after: 1,
    tool_call_id: answer.callId,
    audit_id: answer.journalId,
    outcome: isWrite ? (answer.outcome ?? 'done') : undefined,
  });
}
