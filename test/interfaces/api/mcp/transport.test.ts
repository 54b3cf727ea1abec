import { SSEClientTransport } from '@modelcontextprotocol/client';
import { expect, test } from 'vitest';
import { ADMIN, embedTaskward } from '../../../support/taskward.ts';
import { asking, sample, say, SESSIONS, STATELESS, text } from './serve.ts';
import { connectByHand, connectOver, jsonOf, messagesOf, startBehindGateway } from './support.ts';

test.each(['/sse', '/mcp'])('the HTTP+SSE transport of 2024-11-05 works at %s', async (path) => {
  const { taskward } = await startBehindGateway(STATELESS, { tools: { ask: asking([{ reply: sample('Hello') }]) } });
  const requestInit = { headers: { authorization: `Bearer ${ADMIN}` } };
  const client = await connectOver(new SSEClientTransport(new URL(path, taskward.url), { requestInit }), '2024-11-05', {
    capabilities: { sampling: {} },
    answers: { 'sampling/createMessage': () => ({ role: 'assistant', model: 'scripted', content: text('Hi') }) },
  });
  expect(await client.toolNames()).toEqual(['up_ask']);
  expect(jsonOf(await client.call('up_ask')).reply.content).toEqual(text('Hi'));
});

test('a batch is answered on 2025-03-26, and refused on later revisions', async () => {
  const { taskward } = await startBehindGateway(SESSIONS, { tools: { echo: say } });
  const batch = JSON.stringify(
    [1, 2].map((id) => ({ jsonrpc: '2.0', id, method: 'tools/call', params: { name: 'up_echo', arguments: { id } } })),
  );
  const answerOn = async (revision) => (await (await connectByHand(taskward, revision)).post(batch)).json();
  expect(await answerOn('2025-03-26')).toMatchObject([1, 2].map((id) => ({ id, result: say({ id }) })));
  expect(await answerOn(SESSIONS)).toMatchObject({ error: { code: -32600 } });
});

test('a session belongs to its key, outlives a restart, and ends when deleted', async () => {
  const first = await embedTaskward({ keys: { other: { secret: 'other', role: 'admin' } } });
  const { headers } = await connectByHand(first, SESSIONS);
  await first.close();
  const { url } = await embedTaskward(first.project);
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });
  const ping = async (extra) =>
    (await fetch(`${url}/mcp`, { method: 'POST', headers: { ...headers, ...extra }, body })).status;

  expect([await ping(), await ping({ authorization: 'Bearer other' }), await ping({ authorization: '' })]).toEqual([
    200, 404, 401,
  ]);
  await fetch(`${url}/mcp`, { method: 'DELETE', headers });
  expect(await ping()).toBe(404);
});

test('a malformed message gets the error that JSON-RPC names for it', async () => {
  const client = await connectByHand(await embedTaskward(), SESSIONS);
  const codeOf = async (response) => (await messagesOf(response))[0].error.code;
  expect(await codeOf(client.post('{"jsonrpc":'))).toBe(-32700);
  for (const body of ['', '7', '{"id":1}', '{"jsonrpc":"2.0","id":{},"method":"ping"}'])
    expect(await codeOf(client.post(body))).toBe(-32600);
  expect(await codeOf(client.send(1, 'constructor'))).toBe(-32601);
  for (const method of ['tools/call', 'prompts/get', 'resources/read', 'resources/subscribe', 'completion/complete'])
    expect(await codeOf(client.send(1, method, { name: 7, uri: [], ref: 'x' }))).toBe(-32602);
});
