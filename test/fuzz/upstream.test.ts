import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe } from 'vitest';
import { server } from '../../src/config/servers.ts';
import { parseJson, stringifyJson } from '../../src/lib/json.ts';
import { describeStores, embedTaskward, tempDir } from '../support/taskward.ts';
import { fuzz } from './fuzz.ts';
import { ACCEPT, serve, stateless, watch } from './gateway.ts';
import { linesFor } from './mcp-server.js';
import { anyText, asHeader, mostly, mutated, serialized } from './mutate.ts';
import { PROVIDERS } from './providers.ts';
import { MCP_REQUESTS, MCP_RESULTS, SCHEMA, VALUE } from './samples.ts';

const EVERYTHING = { tools: ['*'], resources: ['**'], prompts: ['*'] };
const LIMITS = { timeout: '2s', max_duration: '3s', breaker: { failures: 1_000_000 } };
const JSON_TYPE = 'application/json';
const EVENTS_TYPE = 'text/event-stream';

/** A status and headers. None names a place to go to, so the gateway stays with the mock. */
const heads = fc.record({
  status: fc.constantFrom(200, 200, 200, 202, 204, 206, 304, 400, 401, 404, 429, 500, 503),
  headers: fc.dictionary(
    fc.constantFrom('content-type', 'content-encoding', 'retry-after', 'mcp-session-id', 'www-authenticate'),
    anyText([JSON_TYPE, EVENTS_TYPE, 'text/html; charset=gbk', 'text/plain; charset=x', 'image/png', 'gzip', 'br']).map(
      asHeader,
    ),
    { maxKeys: 2 },
  ),
});
const OK = { status: 200, headers: {} };

/** Text is sent as JSON, and a list as server-sent events. */
function respond(response, { status, headers }, body) {
  const isStream = Array.isArray(body);
  response.writeHead(status, { 'content-type': isStream ? EVENTS_TYPE : JSON_TYPE, ...headers });
  response.end(isStream ? body.map((data) => `data: ${data}\n\n`).join('') : body);
}

const message = (members) => ({ jsonrpc: '2.0', ...members });
const question = { method: 'elicitation/create', params: { message: 'Sure?', requestedSchema: { type: 'object' } } };
const NON_RESULTS = [
  { id: '$id', error: { code: -32602, message: 'No.', data: { uri: 'note://a' } } },
  { id: '$id', result: { resultType: 'input_required', inputRequests: { a: question }, requestState: 'a' } },
].map(message);
const ASIDES = [
  { method: 'notifications/progress', params: { progressToken: '$id', progress: 1, total: 2, message: 'Half.' } },
  { method: 'notifications/message', params: { level: 'error', logger: 'a', data: { a: 'b' } } },
  { method: 'notifications/resources/updated', params: { uri: 'note://a' } },
  { method: 'notifications/cancelled', params: { requestId: 'q' } },
  { id: 'q', ...question },
  { id: 'q', error: { code: 1, message: 'No.' } },
].map(message);

/** The valid answer always comes last, so that a request whose answer was spoilt need not wait for its time limit. */
function mcpScripts() {
  const asides = mostly([], fc.array(serialized(mutated(ASIDES)), { maxLength: 10 }), 1);
  const turnsOf = (method, result) => {
    const answer = (value) => message({ id: '$id', result: value });
    const valid = stringifyJson(answer(result));
    const changed = serialized(fc.oneof({ weight: 4, arbitrary: mutated([result]).map(answer) }, mutated(NON_RESULTS)));
    const isHandshake = method === 'initialize' || method === 'server/discover';
    const turn = fc
      .tuple(asides, isHandshake ? mostly(valid, changed) : changed)
      .map(([first, line]) => [...first, line, valid]);
    const turns = fc.array(turn, { minLength: 1, maxLength: method === 'tools/call' ? 7 : 1 });
    return method === 'server/discover' ? mostly(undefined, turns, 1) : turns;
  };
  return fc.record(
    Object.fromEntries(Object.entries(MCP_RESULTS).map(([method, result]) => [method, turnsOf(method, result)])),
  );
}

/** The request again with what its answer asks for, or nothing if the answer is final. */
function withInput(request, { body, text }) {
  const { requestState, inputRequests } =
    (body ?? parseJson([...text.matchAll(/^data: ([^\n]+)/gm)].at(-1)?.[1] ?? '{}')).result ?? {};
  if (!requestState || !inputRequests) return;
  const inputResponses = Object.fromEntries(Object.keys(inputRequests).map((key) => [key, { action: 'accept' }]));
  return { ...request, params: { ...request.params, requestState, inputResponses } };
}

/** Each case is a new connection, whose settings `settingsFor` gives, and one use of all that the server offers. */
async function fuzzMcpServer(store, settingsFor) {
  const config = {
    task_types: { free: { ...EVERYTHING, max_retries: 0 } },
    servers: { mock: settingsFor({ script: {} }) },
  };
  const taskward = await embedTaskward(config, { store });
  const { checked, finish } = watch(taskward);
  const { servers } = taskward.gateway;
  const check = async (input) => {
    const settings = { ...settingsFor(input), ...LIMITS, connect_timeout: '3s' };
    servers.configure({}, taskward.project.dir);
    servers.configure({ mock: server.parse(settings) }, taskward.project.dir);
    await servers.tried();
    const task = await taskward.open('free', {}, { user_id: crypto.randomUUID() });
    for (const request of [...MCP_REQUESTS, ...MCP_REQUESTS.filter(({ method }) => method === 'tools/call')]) {
      const { body, headers } = input.isStateless ? stateless(request, { elicitation: {} }) : { body: request };
      const all = { ...ACCEPT, ...headers, 'mcp-param-id': 'A1', 'taskward-state': task.id };
      let next = body;
      for (let round = 0; next && round < 12; round++)
        next = withInput(body, checked(await taskward.post('/mcp', next, all)));
    }
    checked(await taskward.call('mock_read', VALUE));
    checked(await task.call('mock_write', {}, { tool_call_id: 'a' }));
    for (const url of ['/tools', '/tools/mock_read', '/overview', `/audit/${task.id}`])
      checked(await taskward.get(url));
  };
  const inputs = fc.record({ script: mcpScripts(), isStateless: fc.boolean(), head: mostly(OK, heads) });
  return { inputs, check, finish };
}

describeStores('fuzzed answers', (store) => {
  fuzz('of an MCP server over HTTP bring no crash, 500 or hang', { cases: 8, percent: 5 }, async () => {
    let current;
    const url = await serve((text, response, { method }) => {
      if (method !== 'POST') return response.writeHead(405).end();
      const lines = linesFor(current.script, text);
      if (lines.length === 0) return response.writeHead(202).end();
      const isUse = /"method":"(tools\/call|resources\/read)"/.test(text);
      respond(response, isUse ? current.head : OK, lines.length > 2 || current.isStateless ? lines : lines[0]);
    });
    return fuzzMcpServer(store, (input) => ((current = input), { url }));
  });
});

describe('fuzzed answers', () => {
  fuzz('of an MCP server over stdio bring no crash, 500 or hang', { cases: 4, percent: 6 }, () => {
    const file = join(tempDir(), 'script.json');
    return fuzzMcpServer('sqlite', ({ script }) => {
      writeFileSync(file, JSON.stringify(script));
      return {
        command: process.execPath,
        args: [join(import.meta.dirname, 'mcp-server.js')],
        env: { MCP_SCRIPT: file },
      };
    });
  });

  fuzz('of an HTTP API bring no crash, 500 or hang', { cases: 40, percent: 4 }, async () => {
    let current;
    const base_url = await serve((_text, response) => respond(response, current.head, current.body));
    const endpoints = { read: { method: 'GET', path: '/a', output_schema: SCHEMA }, write: { path: '/a' } };
    const task_types = { free: { ...EVERYTHING, max_retries: 0 } };
    const taskward = await embedTaskward({ servers: { api: { base_url, endpoints, ...LIMITS } }, task_types });
    const { checked, finish } = watch(taskward);
    const check = async (input) => {
      current = input;
      const task = await taskward.open('free', {}, { user_id: crypto.randomUUID() });
      checked(await task.call(input.tool));
      checked(await taskward.get(`/audit/${task.id}`));
    };
    const body = serialized(mutated([VALUE, { error: { message: 'No.' } }]));
    return { inputs: fc.record({ tool: fc.constantFrom('api_read', 'api_write'), head: heads, body }), check, finish };
  });

  for (const [name, { settings, reply, events }] of Object.entries(PROVIDERS)) {
    fuzz(`of ${name} bring no crash, 500 or hang`, { cases: 8, percent: 3 }, async () => {
      let current;
      const base_url = await serve((text, response, { url }) => {
        const isStream = JSON.parse(text).stream ?? url.includes('stream');
        respond(response, current.head, isStream ? current.events : current.reply);
      });
      const taskward = await embedTaskward(
        {
          model: { ...settings, name: 'scripted', base_url, max_retries: 0 },
          servers: { db: { module: 'tools.mjs' } },
          task_types: { free: { ...EVERYTHING, agent: { max_steps: 2 } } },
        },
        { files: { 'tools.mjs': "export default [{ name: 'do', input: { type: 'object' }, run: (args) => args }];" } },
      );
      const { checked, finish } = watch(taskward);
      const check = async (input) => {
        current = input;
        checked(await taskward.post('/extract', { schema: SCHEMA, prompt: 'Which?' }));
        const { id } = await taskward.open('free', {}, { user_id: crypto.randomUUID() });
        checked(await taskward.post('/api/v1/chat', { state_id: id, message: 'Go.', stream: input.stream }));
        checked(await taskward.get(`/audit/${id}`));
      };
      const inputs = fc.record({
        head: mostly(OK, heads, 6),
        reply: serialized(mutated([reply])),
        events: fc.tuple(
          ...events.map((event) => mostly(stringifyJson(event), serialized(mutated([event])), events.length >> 1 || 1)),
        ),
        stream: fc.boolean(),
      });
      return { inputs, check, finish };
    });
  }
});
