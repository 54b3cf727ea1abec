import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { embedTaskward } from '../../../support/taskward.ts';
import { report, say, SESSIONS, STATELESS } from './serve.ts';
import { connect, connectByHand, messagesOf, REVISIONS, startBehindGateway } from './support.ts';

/** A tool whose calls last until the test ends them. */
function heldTool() {
  const calls = {};
  const run = ({ who }, context) =>
    new Promise((resolve) => (calls[who] = { ...context, end: () => resolve(say(who)) }));
  return { calls, run };
}

describe.each(REVISIONS)('a client on %s', (near) => {
  test.each(REVISIONS)('F6: cancelling reaches a server on %s, and no other call with that id', async (far) => {
    const { calls, run } = heldTool();
    const { taskward, up } = await startBehindGateway(far, {
      tools: { slow: { run, annotations: { readOnlyHint: true } } },
    });
    const [ann, bob] = [await connectByHand(taskward, near), await connectByHand(taskward, near)];
    const call = (client, who, signal) =>
      messagesOf(client.send(7, 'tools/call', { name: 'up_slow', arguments: { who } }, signal));
    const hangUp = new AbortController();
    const [first, second] = [call(ann, 'ann', hangUp.signal).catch(() => []), call(bob, 'bob')];
    await expect.poll(() => Object.keys(calls)).toHaveLength(2);

    if (near === STATELESS) hangUp.abort();
    else await ann.send(undefined, 'notifications/cancelled', { requestId: 7 });
    await expect.poll(() => calls.ann.signal.aborted).toBe(true);
    const told = up.received('notifications/cancelled').map(({ params }) => params.requestId);
    expect(told).toEqual(far === STATELESS ? [] : [calls.ann.id]);

    calls.ann.end();
    expect(await first).toEqual([]);
    expect(calls.bob.signal.aborted).toBe(false);
    calls.bob.end();
    expect(await second).toMatchObject([{ id: 7, result: say('bob') }]);
  });

  test('F7: progress keeps a call alive, up to the overall limit', async () => {
    const cancelled = [];
    const work = async ({ ms, silent }, context) => {
      for (const until = Date.now() + ms; Date.now() < until && !context.signal.aborted; await sleep(50))
        if (!silent) await report(context, Date.now());
      if (context.signal.aborted) cancelled.push(silent ? 'silent' : 'endless');
      return say('done');
    };
    const config = { server: { timeout: '600ms', max_duration: '1800ms' } };
    const { taskward } = await startBehindGateway(near, { tools: { work } }, config);
    const client = await connectByHand(taskward, near);
    const call = (id, args, _meta) =>
      messagesOf(client.send(id, 'tools/call', { name: 'up_work', arguments: args, _meta }));

    const [watched, unwatched, [silent], [endless]] = await Promise.all([
      call(1, { ms: 900 }, { progressToken: 41 }),
      call(2, { ms: 901 }),
      call(3, { ms: 60_000, silent: true }),
      call(4, { ms: 60_000 }),
    ]);
    expect(watched.pop()).toMatchObject({ result: say('done') });
    expect(new Set(watched.map(({ params }) => params.progressToken))).toEqual(new Set([41]));
    expect(unwatched).toMatchObject([{ result: say('done') }]);
    expect(silent.result).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('within 600ms') }],
    });
    expect(endless.result).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('within 1.8s') }],
    });
    await expect.poll(() => cancelled).toEqual(['silent', 'endless']);
  });

  test.each([{ progressToken: 1 }, {}])('F9: a stream is unbuffered, and comments keep it open (%j)', async (_meta) => {
    const { calls, run } = heldTool();
    const slow = (args, context) => report(context, 1).then(() => run(args, context));
    const { taskward } = await startBehindGateway(near, { tools: { slow } }, { mcp: { keep_alive: '50ms' } });
    const client = await connectByHand(taskward, near);
    const response = await client.send(1, 'tools/call', { name: 'up_slow', arguments: { who: 'ann' }, _meta });
    expect(Object.fromEntries(response.headers)).toMatchObject({
      'content-type': 'text/event-stream',
      'x-accel-buffering': 'no',
      'cache-control': 'no-cache',
    });

    let seen = '';
    const ended = response.body
      .pipeThrough(new TextDecoderStream())
      .pipeTo(new WritableStream({ write: (chunk) => void (seen += chunk) }));
    await expect
      .poll(() => calls.ann && seen)
      .toMatch(_meta.progressToken ? /progress.*\n\n(:\n\n){2}/ : /^(:\n\n){2}/);
    calls.ann.end();
    await ended;
    expect(seen).toMatch(/"result":.*\n\n$/);
  });

  test('F11: a hidden tool answers as one that does not exist', async () => {
    const { taskward, up } = await startBehindGateway(
      near,
      { tools: { read_note: say, delete_note: say } },
      { keys: { reader: { secret: 'reader', role: 'reader' } }, roles: { reader: { direct_tools: ['up_read_note'] } } },
    );
    const client = await connectByHand(taskward, near, { secret: 'reader' });
    const call = (name) => messagesOf(client.send(1, 'tools/call', { name }));
    const absent = await call('up_no_such_tool');
    expect(absent).toMatchObject([{ error: { code: -32602 } }]);
    expect([await call('up_delete_note'), await call('delete_note')]).toEqual([absent, absent]);
    expect(up.received('tools/call')).toEqual([]);
    expect(await (await connect(taskward, near, { secret: 'reader' })).toolNames()).toEqual(['up_read_note']);
  });

  test('F19: structured content and its schema come through', async () => {
    const outputSchema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
    const count = { outputSchema, run: ({ content }) => ({ content, structuredContent: { count: 3 } }) };
    const { taskward } = await startBehindGateway(near, { tools: { count } });
    const client = await connect(taskward, near);
    expect((await client.listTools()).tools[0].outputSchema).toEqual(outputSchema);
    for (const content of [say('done').content, []])
      expect((await client.call('up_count', { content })).structuredContent).toEqual({ count: 3 });
  });

  test('F20: integers past 2^53 keep their digits', async () => {
    const schema = '{"type":"object","properties":{"id":{"type":"integer"}}}';
    const results = {
      'server/discover': `{"supportedVersions":["${STATELESS}"],"capabilities":{"tools":{}}}`,
      'tools/list': `{"tools":[{"name":"get","inputSchema":${schema},"outputSchema":${schema}}]}`,
      'tools/call': '{"content":[],"structuredContent":{"id":9007199254740993}}',
    };
    // By hand, since the SDK would round the number itself.
    const sent = [];
    const server = createServer(async (request, response) => {
      sent.push(await readText(request));
      const { id, method } = JSON.parse(sent.at(-1));
      response.setHeader('content-type', 'application/json');
      response.end(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${results[method]}}`);
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    const taskward = await embedTaskward({ servers: { up: { url: `http://127.0.0.1:${server.address().port}` } } });

    const client = await connectByHand(taskward, near);
    const response = await client.send(9007199254740995n, 'tools/call', {
      name: 'up_get',
      arguments: { id: 9007199254740993n },
    });
    expect(await response.text()).toMatch(/"id":9007199254740995,.*"structuredContent":\{"id":9007199254740993\}/);
    expect(sent.at(-1)).toContain('"arguments":{"id":9007199254740993}');
  });
});

test('F6: a client with a session that only hangs up has not cancelled', async () => {
  const { calls, run } = heldTool();
  const { taskward } = await startBehindGateway(SESSIONS, { tools: { slow: run } });
  const client = await connectByHand(taskward, SESSIONS);
  const hangUp = new AbortController();
  const params = { name: 'up_slow', arguments: { who: 'ann' }, _meta: { tool_call_id: 'c1' } };
  const call = client.send(7, 'tools/call', params, hangUp.signal);
  await expect.poll(() => calls.ann).toBeDefined();
  hangUp.abort();
  await expect(call).rejects.toThrow();
  await client.send(8, 'ping');

  calls.ann.end();
  await expect.poll(async () => (await taskward.get('/calls/c1')).body.status).toBe('success');
  expect(calls.ann.signal.aborted).toBe(false);
});
