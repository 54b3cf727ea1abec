import { expectStatus, type Load, type Send } from './load.ts';
import { connectMcp, type Revision } from './mcp.ts';
import { ECHO, KEY } from './processes.ts';

/** A config that exercises every check: a role, an intent, both schemas, an id field, both rates, repeat and a rule. */
export const DESK = {
  servers: { echo: ECHO },
  tools: { echo_echo: { rate: '1000000/60s', total_rate: '10000000/60s' } },
  roles: { bench: { task_types: ['work'], intents: ['*'], tools: ['echo_*'] } },
  task_types: {
    work: {
      context: { type: 'object', required: ['order_id'], properties: { order_id: { type: 'string' } } },
      intents: { answer: { tools: ['echo_echo'], prompt: 'Answer about {{ context.order_id }}.' } },
      rules: [{ tools: ['echo_echo'], require: 'args.order_id == task.context.order_id' }],
    },
  },
};

/** Each write then also claims a version of its subject, twice. */
export const DESK_WITH_SUBJECT = { ...DESK, task_types: { work: { ...DESK.task_types.work, subject: 'order_id' } } };

export const bearer = (secret: string): Record<string, string> => ({ authorization: `Bearer ${secret}` });

/** Opens a task and declares its intent: two requests. */
export async function openTask(
  send: Send,
  order_id: string,
  external_id?: string,
): Promise<{ state_id: string; token: string }> {
  const body = { user_id: `user-${order_id}`, task_type: 'work', external_id, initial_context: { order_id } };
  const opened = await send({ path: '/state', headers: bearer(KEY), body });
  const task = JSON.parse(expectStatus(opened, 201)) as { state_id: string; token: string };
  expectStatus(await send({ path: '/intent', headers: bearer(task.token), body: { intent: 'answer' } }), 200);
  return task;
}

/**
 * Makes calls on `/mcp` with varying arguments, and checks the answers. Each connection has its own task, or uses the
 * peer's `key`.
 */
export function toolCalls(revision: Revision, tool: string, peer?: { key?: string }): Load['open'] {
  return async (send, connection) => {
    const order_id = `ORD-${connection}`;
    const call = await connectMcp(send, revision, peer ? peer.key : (await openTask(send, order_id)).token);
    return async (round) => {
      const message = `message ${round} on connection ${connection}`;
      const { structuredContent } = await call(tool, { order_id, message });
      if (structuredContent?.message !== message) throw new Error(`The answer to "${message}" was another's.`);
    };
  };
}

/** A task over REST: `/state`, `/intent` and `/tool`. Gives its id. */
export async function wholeTask(send: Send, order_id: string): Promise<string> {
  const { state_id, token } = await openTask(send, order_id);
  const body = { params: { order_id, message: order_id } };
  const reply = await send({ path: '/tool?name=echo_echo', headers: bearer(token), body });
  if (!expectStatus(reply, 200).includes(`{"message":"${order_id}"}`)) throw new Error(`Wrong answer: ${reply.text}`);
  return state_id;
}
