import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export const REFUNDS_A_RUN = 3;
export const CAP = 500;
const MODEL_MS = 250;
const REFUND_MS = 100;

export interface Refund {
  order_id: string;
  /** Different for every refund that the model asks for. */
  ref: string;
  amount: number;
}

interface Conversation {
  messages: { role: string; content: string }[];
}

export interface RefundDesk {
  /** All of a config but its store. The task type is `returns`, and a message is "RUN on ORDER". */
  config: object;
  /** Each refund that reached the shop, which pays as often as it is asked. */
  paid: Refund[];
  close(): void;
}

/** Asks for each refund once, whatever the result of the one before. */
function replyTo({ messages }: Conversation): object {
  const [, run, order_id] = /(\S+) on (\S+)/.exec(messages.find(({ role }) => role === 'user')?.content ?? '') ?? [];
  const turn = messages.filter(({ role }) => role === 'tool').length;
  if (turn === REFUNDS_A_RUN) return { finish_reason: 'stop', message: { role: 'assistant', content: `Done ${run}.` } };
  const asked = { name: 'shop_refund', arguments: JSON.stringify({ order_id, ref: `${run}-${turn}`, amount: 100 }) };
  const tool_calls = [{ id: 'call', type: 'function', function: asked }];
  return { finish_reason: 'tool_calls', message: { role: 'assistant', content: null, tool_calls } };
}

/** A scripted model and a shop, both slow enough for a fault to find work under way. */
export async function serveDesk(): Promise<RefundDesk> {
  const paid: Refund[] = [];
  const answer = async (path: string | undefined, body: unknown): Promise<object> => {
    if (path === '/refunds') return sleep(REFUND_MS, { number: paid.push(body as Refund) });
    return sleep(MODEL_MS, { id: 'reply', choices: [{ index: 0, ...replyTo(body as Conversation) }] });
  };
  const server = createServer((request, response) => {
    json(request)
      .then((body) => answer(request.url, body))
      .then((body) => response.setHeader('content-type', 'application/json').end(JSON.stringify(body)))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const tools = ['shop_refund'];
  const properties = { order_id: { type: 'string' }, ref: { type: 'string' }, amount: { type: 'number' } };
  const refundAmounts = 'subject_writes.filter(c, c.status != "error").map(c, c.args.amount)';
  const rules = [{ name: 'cap', tools, require: `args.amount + sum(${refundAmounts}) <= ${CAP}.0` }];
  const refund = { path: '/refunds', input_schema: { type: 'object', properties } };
  return {
    paid,
    config: {
      model: { name: 'scripted', base_url: `${url}/v1` },
      servers: { shop: { base_url: url, endpoints: { refund } } },
      // The repeat check is off, because it would hide a duplicate that the call ids had failed to stop.
      tools: { shop_refund: { repeat: false } },
      task_types: { returns: { subject: 'order_id', tools, rules, agent: {} } },
    },
    close: () => server.close().closeAllConnections(),
  };
}
