// An MCP server that lists whatever the JSON file in its first argument holds, valid or not, and follows that file.
// No SDK would send a malformed tool, so this one is written on bare JSON-RPC. A call answers with its own params.
import { readFileSync, watchFile } from 'node:fs';
import { createInterface } from 'node:readline';

const [file] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));

const METHODS = {
  initialize: () => ({
    protocolVersion: '2025-11-25',
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: 'listing', version: '1.0.0' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: JSON.parse(readFileSync(file, 'utf8')) }),
  'tools/call': ({ name, arguments: args }) => ({ content: [], structuredContent: { name, args } }),
};

watchFile(file, { interval: 25, persistent: false }, () => send({ method: 'notifications/tools/list_changed' }));
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  send(
    METHODS[method]
      ? { id, result: METHODS[method](params) }
      : { id, error: { code: -32601, message: 'No such method' } },
  );
}
