import { z } from 'zod';
import { outcomeRequest } from '../../approvals/approvals.ts';
import type { CallResult } from '../../calls/types.ts';
import { callView } from '../../calls/views.ts';
import { jsonObject } from '../../config/task-types.ts';
import { parse } from '../../issues.ts';
import { refuse } from '../../refusal.ts';
import { identifier } from '../../tasks/requests.ts';
import { Answer, route } from '../route.ts';

const callOptions = {
  tool_call_id: identifier.optional().describe('The idempotency key.'),
  from_model: z
    .boolean()
    .optional()
    .describe("Says that `tool_call_id` is a model's, so a new one is no deliberate repeat."),
  version: z.union([identifier, z.number()]).optional(),
  timeout: z.number().positive().max(86_400).optional().describe('Seconds.'),
};

function answer(call: CallResult): Answer {
  return new Answer(call.status === 'pending' ? 202 : 200, callView(call));
}

export const callRoutes = [
  route({
    method: 'POST',
    path: '/tool',
    summary: 'Call a tool inside a task',
    query: z.strictObject({ name: identifier }),
    body: z.strictObject({ state_id: identifier.optional(), params: jsonObject.default({}), ...callOptions }),
    handle: async ({ gateway, caller, query, body, client }) => {
      const { state_id: stateId = caller.tokenFor, params: args, tool_call_id: callId, version, timeout } = body;
      if (!stateId) {
        throw refuse('invalid_request', 'POST /tool calls a tool inside a task.', {
          errors: [{ path: 'state_id', message: 'required' }],
          hint: 'Open a task with POST /state, or use POST /mcp/call for a call outside any task.',
        });
      }
      return answer(
        await gateway.calls.call(caller, {
          tool: query.name,
          args,
          stateId,
          callId,
          fromModel: body.from_model,
          client,
          version,
          timeoutMs: timeout && timeout * 1000,
        }),
      );
    },
  }),
  route({
    method: 'POST',
    path: '/mcp/call',
    summary: "Call a tool outside any task, or in a token's task",
    body: z.strictObject({
      tool_name: identifier,
      arguments: jsonObject.default({}),
      user_id: identifier.optional(),
      ...callOptions,
    }),
    handle: async ({ gateway, caller, body, headers, client }) => {
      const { tool_name: tool, arguments: args, tool_call_id: callId, user_id: userId, version, timeout } = body;
      const stateId = parse(identifier.optional(), headers['taskward-state'], 'Taskward-State');
      return answer(
        await gateway.calls.call(caller, {
          tool,
          args,
          stateId,
          callId,
          fromModel: body.from_model,
          client,
          userId,
          version,
          timeoutMs: timeout && timeout * 1000,
        }),
      );
    },
  }),
  route({
    method: 'GET',
    path: '/calls/:id',
    summary: 'Get the stored result of a call',
    query: z.strictObject({ state_id: identifier.optional() }),
    handle: async ({ gateway, caller, id, query }) => answer(await gateway.calls.get(caller, id, query.state_id)),
  }),
  route({
    method: 'POST',
    path: '/calls/:id/outcome',
    summary: 'Say whether a write that may have run did',
    query: z.strictObject({ state_id: identifier.optional() }),
    body: outcomeRequest,
    handle: ({ gateway, caller, id, query, body }) => gateway.approvals.settleCall(caller, id, { ...query, ...body }),
  }),
];
