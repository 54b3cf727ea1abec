import { z } from 'zod';
import type { Store } from '../../infra/store/store.ts';
import { identifier } from '../../lib/contracts/common.ts';
import { LONGEST_WAIT } from '../../lib/contracts/limits.ts';
import type { ToolDefinition } from '../../lib/mcp/connection.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import type { Caller } from '../auth/caller.ts';
import { taskToActIn } from '../auth/visibility.ts';
import type { Journals } from '../journal/journals.ts';
import { markUntrusted } from '../journal/mark-untrusted.ts';
import type { State } from '../state/state.ts';
import { WAIT_TOOL } from '../tools/names.ts';
import { directJournalId } from './direct.ts';
import type { AnswerRequest, CallRequest } from './types.ts';

/** OpenAI Agents gives up on a tool after 5 seconds, and an answer counts as delivered only within 4. */
const TOOL_WAIT_MS = 3500;

export const WAIT_DEFINITION: ToolDefinition = {
  name: WAIT_TOOL,
  description:
    'Wait for a call that needs a person’s approval, and get its result. ' +
    'If it says that the call is still waiting, call it again. It sends nothing itself.',
  inputSchema: {
    type: 'object',
    properties: { approval_id: { type: 'string', description: 'The id that the held call named.' } },
    required: ['approval_id'],
  },
  annotations: { readOnlyHint: true },
};

const input = z.object({ approval_id: identifier });

function noSuchApproval(message: string): Refusal {
  return refuse('invalid_arguments', `${WAIT_TOOL} takes the id of an approval that one of your calls was given.`, {
    errors: [{ path: 'approval_id', message }],
    hint: 'Copy the id from the answer of the call that was held.',
  });
}

/**
 * Turns a call of `task_wait` into a request for the answer to the call that it names. That is the caller's own, in its
 * task or conversation or outside any, or one of another task that a call of its own task was joined to.
 */
export async function asAnswerRequest(
  { store, journals }: { store: Store; journals: Journals },
  caller: Caller,
  { args, userId, timeoutMs = TOOL_WAIT_MS, signal, client }: CallRequest,
  taskId: string | undefined,
): Promise<[callId: string, AnswerRequest]> {
  const { data } = input.safeParse(args);
  if (!data) throw noSuchApproval('expected a string');
  const heldIn = (await store.approvals.get(data.approval_id))?.journal_id;
  if (!heldIn) throw noSuchApproval('names no call that was held here');
  const { opened, conversation, untrusted } = await journals.read(heldIn, ({ approvals, task }) => ({
    opened: approvals.get(data.approval_id)?.opened,
    conversation: task?.opened.conversation?.digest,
    untrusted: task?.untrusted ?? [],
  }));
  const heldId = opened ? opened.tool_call_id : '';

  let stateId = taskId;
  const idInTask = (state: State): string | undefined => {
    const task = taskToActIn(caller, state);
    if (conversation && conversation === task.opened.conversation?.digest) stateId = heldIn;
    return heldIn === stateId ? heldId : state.calls.lastRetryOf(heldIn, heldId)?.tool_call_id;
  };
  const isOwnDirectCall =
    opened && heldIn === directJournalId(caller.key, heldId) && (userId ?? opened.user_id) === opened.user_id;
  const callId = taskId ? await journals.read(taskId, idInTask) : isOwnDirectCall && heldId;
  if (!callId) throw noSuchApproval('names no call that was held here');
  if (taskId && stateId !== taskId)
    await journals.decide(taskId, caller, (tx) =>
      markUntrusted(tx, untrusted, `the conversation's earlier task ${heldIn}`),
    );
  const waitMs = Math.min(timeoutMs, LONGEST_WAIT * 1000);
  return [callId, { stateId, shownIn: taskId, approvalId: data.approval_id, waitMs, signal, client }];
}
