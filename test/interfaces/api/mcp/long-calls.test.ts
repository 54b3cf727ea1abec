import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { report, say, SESSIONS, STATELESS } from './serve.ts';
import { connectByHand, messagesOf, REVISIONS, startBehindGateway } from './support.ts';

/** A tool whose calls last until the test ends them. */
function heldTool() {
  const calls = {};
  const run = ({ who }, context) =>
    new Promise((resolve) => (calls[who] = { ...context, end: () => resolve(say(who)) }));
  return { calls, run };
}

describe.each(REVISIONS)('a client on %s', (near) => {
  test.each(REVISIONS)('cancelling reaches a server on %s, and no other call with that id', async (far) => {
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

  test('progress keeps a call alive, up to the overall limit', async () => {
    const cancelled = [];
    const work = async ({ ms, silent }, context) => {
      for (const until = Date.now() + ms; Date.now() < until && !context.signal.aborted; await sleep(50))
        if (!silent) await report(context, Date.now());
      if (context.signal.aborted) cancelled.push(silent ? 'silent' : 'endless');
      return say('done');
    };
    const config = { server: { timeout: '600ms', max_duration: '1800ms' } };
    const tools = { work: { run: work, annotations: { readOnlyHint: true } } };
    const { taskward } = await startBehindGateway(near, { tools }, config);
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
    await expect.poll(() => new Set(cancelled)).toEqual(new Set(['silent', 'endless']));
  });

  test.each([{ progressToken: 1 }, {}])('a stream is unbuffered, and comments keep it open (%j)', async (_meta) => {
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
});

test('a client with a session that only hangs up has not cancelled', async () => {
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

test('a write whose cancellation overtook it is not sent', async () => {
  const { taskward, up } = await startBehindGateway(SESSIONS, { tools: { pay: () => say('paid') } });
  const client = await connectByHand(taskward, SESSIONS);
  const pay = (id) => messagesOf(client.send(id, 'tools/call', { name: 'up_pay', arguments: { id } }));
  await client.send(undefined, 'notifications/cancelled', { requestId: 7 });
  expect(await pay(7)).toEqual([]);
  expect(await pay(8)).toMatchObject([{ id: 8, result: say('paid') }]);
  expect(up.received('tools/call')).toHaveLength(1);
});
