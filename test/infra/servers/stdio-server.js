// A stdio MCP server that misbehaves as its environment says. Each start adds its pid to the file PIDS.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const { PIDS, REVISION = '2025-11-25', NOISY, STUBBORN, ON_PROBE, START_MS = 0 } = process.env;
const stateless = REVISION === '2026-07-28';
const say = (text) => ({ content: [{ type: 'text', text }] });
const read = { readOnlyHint: true };

const tools = {
  echo: { annotations: read, run: async ({ text, after = 0 }) => (await sleep(after), say(text)) },
  env: { annotations: read, run: () => say(JSON.stringify(process.env)) },
  large: { run: ({ bytes }) => say(`${'x'.repeat(bytes)}{"jsonrpc":"2.0","id":9,"result":{}}`) },
  crash: { run: () => process.exit(3) },
};

const methods = {
  'server/discover': () => {
    if (stateless) return { supportedVersions: [REVISION], capabilities: { tools: {} } };
    if (ON_PROBE === 'exit') process.exit(1);
    if (ON_PROBE === 'silence') return new Promise(() => {});
    throw { code: Number(ON_PROBE ?? -32601), message: 'What?' };
  },
  initialize: () => {
    if (stateless) throw { code: -32601, message: 'Only 2026-07-28 is spoken here.' };
    return { protocolVersion: REVISION, capabilities: { tools: {} }, serverInfo: { name: 'mock', version: '1' } };
  },
  'tools/list': () => ({
    tools: Object.entries(tools).map(([name, { annotations }]) => ({
      name,
      annotations,
      inputSchema: { type: 'object' },
    })),
  }),
  'tools/call': ({ name, arguments: args, _meta }) => {
    if (stateless !== Boolean(_meta['io.modelcontextprotocol/protocolVersion']))
      throw { code: -32603, message: 'Wrong revision.' };
    return tools[name].run(args);
  },
};

if (PIDS) appendFileSync(PIDS, `${process.pid}\n`);
if (STUBBORN) {
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 1000);
}
await sleep(Number(START_MS));
createInterface(process.stdin).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = await (async () => methods[method](params))().then(
    (result) => ({ result }),
    (error) => ({ error }),
  );
  if (NOISY) console.log('inventory 1.4 ready\n{"level":"info"}');
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
});
