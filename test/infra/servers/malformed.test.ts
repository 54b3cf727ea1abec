import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ACCEPT, stateless } from '../../fuzz/gateway.ts';
import { MCP_RESULTS, request } from '../../fuzz/samples.ts';
import { startModel } from '../../support/model.ts';
import { ROOT, startTaskward } from '../../support/taskward.ts';

const ODD = '{"toString":1}';
const DEEP = '['.repeat(20_000) + ']'.repeat(20_000);
const line = (members) => `{"jsonrpc":"2.0",${members}}`;
const result = (json) => line(`"id":"$id","result":${json}`);
const DONE = result('{"content":[{"type":"text","text":"Done."}]}');

/** A gateway process whose stdio server answers the calls of `mock_write` with `lines`. */
function gatewayFor(lines, { others, ...config } = {}) {
  const valid = (method) => [[result(JSON.stringify(MCP_RESULTS[method]))]];
  const script = {
    initialize: valid('initialize'),
    'tools/list': valid('tools/list'),
    'tools/call': [lines],
    ...others,
  };
  const args = [join(ROOT, 'test/fuzz/mcp-server.js')];
  const mock = { command: process.execPath, args, env: { MCP_SCRIPT: 'script.json' } };
  return startTaskward({ servers: { mock }, ...config }, { files: { 'script.json': JSON.stringify(script) } });
}

const write = (args = {}) =>
  request('tools/call', { name: 'mock_write', arguments: args, _meta: { progressToken: 1 } });

test('messages with an odd id or too deep a nesting are skipped, and the call is answered', async () => {
  const taskward = await gatewayFor([
    line(`"id":${ODD},"error":{}`),
    line(`"method":"notifications/progress","params":{"progressToken":${ODD}}`),
    line(`"method":"notifications/progress","params":{"progressToken":"$id","message":${DEEP}}`),
    line(`"method":"notifications/message","params":{"level":"error","data":${DEEP}}`),
    DONE,
  ]);
  expect((await taskward.post('/mcp', write(), ACCEPT)).text).toContain('Done.');
});

test.each([
  ['an error whose message is an object', line(`"id":"$id","error":{"code":-32602,"message":${ODD}}`), 'toString'],
  ['an error that nests too deeply', line(`"id":"$id","error":{"code":-32042,"data":${DEEP}}`), 'nests too deeply'],
  [
    'a request for input that is null',
    result('{"resultType":"input_required","inputRequests":{"a":null}}'),
    'not valid MCP',
  ],
  [
    'a request state that nests too deeply',
    result(`{"resultType":"input_required","requestState":${DEEP}}`),
    'nests too deeply',
  ],
  [
    'text that is an object',
    result(`{"content":[{"type":"text","text":${ODD}}],"structuredContent":{"a":1}}`),
    'toString',
  ],
])('the client is told of %s', async (_what, answer, told) => {
  const taskward = await gatewayFor([answer]);
  const { body, headers } = stateless(write({ a: 1 }), { elicitation: {} });
  expect((await taskward.post('/mcp', write(), ACCEPT)).text).toContain(told);
  expect((await taskward.post('/mcp', body, { ...ACCEPT, ...headers })).text).toContain(told);
});

test('a request for input whose params are null reaches the client', async () => {
  const inputRequests = '{"a":{"method":"elicitation/create","params":null}}';
  const taskward = await gatewayFor([result(`{"resultType":"input_required","inputRequests":${inputRequests}}`)]);
  const { body, headers } = stateless(write(), { elicitation: {} });
  expect((await taskward.post('/mcp', body, { ...ACCEPT, ...headers })).body.result.resultType).toBe('input_required');
});

test('a listed entry that nests too deeply hides no other', async () => {
  const others = { 'prompts/list': [[result(`{"prompts":[{"name":"deep","a":${DEEP}},{"name":"greet"}]}`)]] };
  const taskward = await gatewayFor([DONE], { others });
  expect((await taskward.call('mock_write')).body.status).toBe('success');
  const { prompts } = (await taskward.post('/mcp', request('prompts/list'), ACCEPT)).body.result;
  expect(prompts.map(({ name }) => name)).toEqual(['mock_greet']);
});

test('an agent reads a result whose members have the wrong types', async () => {
  const content = `[{"type":"text","text":${ODD}},{"type":"resource_link","size":${ODD}},{"type":"audio","data":${ODD}}]`;
  const model = await startModel([{ calls: [{ name: 'mock_write' }] }, 'Read.']);
  const task_types = { free: { tools: ['*'], agent: {} } };
  const taskward = await gatewayFor([result(`{"content":${content}}`)], { model: model.config, task_types });
  const run = await taskward.post('/api/v1/chat', { task_type: 'free', user_id: 'ann', message: 'Go.' });
  expect([run.body.reply, model.requests.at(-1).body.messages.at(-1).content]).toEqual([
    'Read.',
    expect.stringContaining(ODD),
  ]);
});
