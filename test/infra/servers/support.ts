import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { tempDir } from '../../support/taskward.ts';

export const STDIO_SERVER = join(import.meta.dirname, 'stdio-server.js');

/** The config of a stdio server, and the pids under which it has been started. */
export function stdioServer(env = {}, settings = {}) {
  const PIDS = join(tempDir(), 'pids');
  return {
    config: { command: process.execPath, args: [STDIO_SERVER], env: { PIDS, ...env }, ...settings },
    pids: () => (existsSync(PIDS) ? readFileSync(PIDS, 'utf8').trim().split('\n').map(Number) : []),
  };
}

/** A zombie has ended, though in a container there may be nobody to reap it. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export const textOf = ({ body }) => body.content?.[0]?.text ?? body;
export const toolNames = async (taskward) => (await taskward.get('/tools')).body.tools.map(({ name }) => name);

/** An HTTP server with sessions, or with `sse`, on the transport of 2024-11-05. Tests change its fields as it runs. */
export async function sessionServer({ revision = '2025-11-25', sse = false, silent = false } = {}) {
  const mock = { session: 0, greetings: 0, ran: [], silent, failWith: undefined, restart: () => void mock.session++ };
  let stream;
  const resultOf = ({ method, params }) => {
    if (method === 'initialize') return { protocolVersion: revision, capabilities: { tools: {} }, serverInfo: {} };
    if (method === 'tools/list') return { tools: [{ name: 'note', inputSchema: { type: 'object' } }] };
    if (method === 'tools/call') mock.ran.push(params.arguments);
    return { content: [{ type: 'text', text: 'noted' }] };
  };
  const server = createServer(async (request, response) => {
    const status = (code) => void response.writeHead(code).end();
    if (mock.silent) return;
    if (request.method === 'GET' && sse) {
      stream = response.writeHead(200, { 'content-type': 'text/event-stream' });
      return void stream.write('event: endpoint\ndata: /messages\n\n');
    }
    if (request.method !== 'POST' || (sse && request.url !== '/messages')) return status(405);
    const message = await json(request);
    const sessionId = request.headers['mcp-session-id'];
    if (message.method === 'initialize') mock.greetings++;
    if (!sse && (message.method === 'initialize') === (sessionId !== undefined)) return status(400);
    if (sessionId && sessionId !== `s${mock.session}`) return status(404);
    if (message.method === 'tools/call' && mock.failWith) return (mock.ran.push('refused'), status(mock.failWith));
    if (message.id === undefined) return status(202);
    const reply = JSON.stringify({ jsonrpc: '2.0', id: message.id, result: resultOf(message) });
    if (sse) return (stream.write(`data: ${reply}\n\n`), status(202));
    response.writeHead(200, { 'content-type': 'application/json', 'mcp-session-id': `s${mock.session}` }).end(reply);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(mock, { url: `http://127.0.0.1:${server.address().port}/mcp` });
}
