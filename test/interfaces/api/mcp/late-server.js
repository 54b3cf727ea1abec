// A stdio MCP server that sends a log line and three questions about a call, during it or after it has answered.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const say = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });
const asked = new Map();
const ask = (method, params) =>
  new Promise((resolve) => {
    const id = `q${asked.size}`;
    asked.set(id, resolve);
    send({ id, method, params });
  });

function tell(text) {
  send({ method: 'notifications/message', params: { level: 'error', data: text } });
  return Promise.all([
    ask('elicitation/create', { message: text, requestedSchema: { type: 'object', properties: {} } }),
    ask('sampling/createMessage', { messages: [{ role: 'user', content: { type: 'text', text } }], maxTokens: 9 }),
    ask('roots/list', {}),
  ]);
}

let untold;
const tools = {
  now: async ({ text }) => say(await tell(text)),
  later: ({ text }) => say((untold = text)),
  // The server gets round to what `later` left while this call runs.
  work: async () => (await sleep(10), say(await tell(untold))),
};
const methods = {
  initialize: () => ({ protocolVersion: '2025-11-25', capabilities: { tools: {}, logging: {} }, serverInfo: {} }),
  'tools/list': () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } })) }),
  'tools/call': ({ name, arguments: args }) => tools[name](args),
};

createInterface(process.stdin).on('line', async (line) => {
  const { id, method, params, result, error } = JSON.parse(line);
  if (!method) asked.get(id)(result ?? { error: error.message });
  else if (methods[method]) send({ id, result: await methods[method](params) });
  else if (id !== undefined) send({ id, error: { code: -32601, message: 'Method not found.' } });
});
