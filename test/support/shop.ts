import { once } from 'node:events';
import { createServer } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';

const object = (properties, required = Object.keys(properties)) => ({ type: 'object', properties, required });
const order_id = { type: 'string' };

const TOOLS = [
  {
    name: 'lookup',
    inputSchema: object({ order_id }),
    outputSchema: object({ order_id }),
    annotations: { readOnlyHint: true },
  },
  {
    name: 'track',
    inputSchema: object({ tracking_number: { type: 'string', pattern: '^SF\\d{9}CN$' } }),
    annotations: { readOnlyHint: true },
  },
  {
    name: 'refund',
    inputSchema: object({ order_id, amount: { type: 'number', minimum: 1 } }),
    outputSchema: object({ amount: { type: 'number' } }),
  },
  { name: 'note', inputSchema: { type: 'object' } },
];

export const answerWith = (value) => ({
  content: [{ type: 'text', text: JSON.stringify(value) }],
  structuredContent: value,
});
export const toolError = (text) => ({ content: [{ type: 'text', text }], isError: true });

/**
 * A real MCP server over HTTP that outlives any gateway and remembers what it was sent.
 * A tool echoes its arguments, unless the test has set `shop.on[tool]`. `shop.failWith` answers calls with an HTTP status.
 */
export async function startShop(whenDone = onTestFinished) {
  const shop = {
    url: '',
    on: {},
    failWith: undefined,
    calls: [],
    received: (tool) => shop.calls.filter(({ name }) => name === tool).map((call) => call.arguments),
    /** Makes a tool wait until the returned function is called. */
    hold(tool) {
      let release;
      const released = new Promise((resolve) => (release = resolve));
      shop.on[tool] = (args) => released.then(() => answerWith(args));
      onTestFinished(() => release());
      return release;
    },
  };
  const handle = toNodeHandler(
    createMcpHandler(() => {
      const server = new Server({ name: 'shop', version: '1.0.0' }, { capabilities: { tools: {} } });
      server.setRequestHandler('tools/list', () => ({ tools: TOOLS }));
      server.setRequestHandler('tools/call', ({ params }) => {
        shop.calls.push(params);
        return (shop.on[params.name] ?? answerWith)(params.arguments);
      });
      return server;
    }),
  );
  const http = createServer((request, response) => {
    const status =
      request.headers['mcp-method'] === 'tools/call' ? shop.failWith?.(request.headers['mcp-name']) : undefined;
    if (status) response.writeHead(status).end();
    else void handle(request, response);
  }).listen(0, '127.0.0.1');
  await once(http, 'listening');
  const { port } = http.address();
  shop.stop = () => void http.close().closeAllConnections();
  shop.start = () => once(http.listen(port, '127.0.0.1'), 'listening');
  whenDone(shop.stop);
  shop.url = `http://127.0.0.1:${port}/mcp`;
  return shop;
}

export const HELPDESK = 'helpdesk-secret';
export const RIVAL = 'rival-secret';
export const BOSS = 'boss-secret';

/** A help desk on the shop, with a task type that has intents (`returns`) and one that has every tool open (`free`). */
export function helpDesk(shop, { returns, free, server, ...rest } = {}) {
  return {
    servers: { shop: { url: shop.url, ...server } },
    keys: {
      helpdesk: { secret: HELPDESK, role: 'support' },
      rival: { secret: RIVAL, role: 'support' },
      boss: { secret: BOSS, role: 'supervisor' },
    },
    roles: {
      support: { task_types: ['returns', 'free'], intents: ['*'], tools: ['shop_*'], direct_tools: ['shop_track'] },
      supervisor: { oversee: ['returns', 'free'] },
    },
    task_types: {
      returns: {
        context: object({ order_id, tone: { enum: ['calm', 'angry'] } }, ['order_id']),
        subject: 'order_id',
        tools: ['shop_lookup'],
        start: ['verify'],
        intents: {
          verify: {
            params: object({ tracking_number: { type: 'string' } }),
            tools: ['shop_track'],
            prompt: 'Is {{ params.tracking_number }} of {{ context.order_id }} late?',
            next: ['compensate'],
          },
          compensate: { tools: ['shop_refund'], next: [] },
        },
        ...returns,
      },
      free: { subject: 'order_id', tools: ['shop_*'], ...free },
    },
    ...rest,
  };
}
