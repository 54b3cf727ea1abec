import { describe, expect, test } from 'vitest';
import { helpDesk, startShop, toolError } from '../../support/shop.ts';
import { embedTaskward, movableClock } from '../../support/taskward.ts';
import { stdioServer, textOf } from './support.ts';

async function setUp(options = {}) {
  const [shop, clock] = [await startShop(), movableClock()];
  const taskward = await embedTaskward(helpDesk(shop, options), { clock });
  let notes = 0;
  const note = () => taskward.call('shop_note', { n: ++notes });
  const notesFailing = async (count) => {
    shop.failWith = () => 500;
    for (let n = 0; n < count; n++) await note();
    shop.failWith = undefined;
  };
  const listed = async () => {
    const { tools } = await taskward.gateway.calls.tools(taskward.gateway.access.resume('key:admin', ''));
    return tools.map(({ name }) => name);
  };
  return { shop, clock, taskward, note, notesFailing, listed };
}

describe('the breaker', () => {
  test('opens at the fifth failure, hides tools with no fallback, and closes after a good probe', async () => {
    const { shop, clock, note, notesFailing, listed } = await setUp({
      tools: { shop_track: { fallback: { value: '?' } } },
    });
    await notesFailing(4);
    expect(await listed()).toHaveLength(4);
    await notesFailing(1);
    const refused = await note();
    expect([refused.status, Number(refused.headers.get('retry-after')), shop.calls]).toEqual([503, 30, []]);
    expect(await listed()).toEqual(['shop_track']);

    clock.advance(30_000);
    await notesFailing(1);
    expect((await note()).status).toBe(503);
    clock.advance(30_000);
    expect([(await note()).status, (await note()).status, (await listed()).length]).toEqual([200, 200, 4]);
  });

  test('stays closed while failures are no more than half the calls, or are spread over time', async () => {
    const { clock, note, notesFailing } = await setUp();
    for (let n = 0; n < 6; n++) await note();
    await notesFailing(6);
    clock.advance(11_000);
    await notesFailing(4);
    clock.advance(11_000);
    await notesFailing(4);
    expect((await note()).status).toBe(200);
  });

  test.each([
    [false, 200],
    [true, 503],
  ])('with count_tool_errors %s, answers %i after five errors of the tool', async (count_tool_errors, status) => {
    const { shop, note } = await setUp({ server: { breaker: { count_tool_errors } } });
    shop.on.note = () => toolError('No.');
    for (let n = 0; n < 5; n++) await note();
    expect((await note()).status).toBe(status);
  });
});

describe('a fallback', () => {
  test('gives the last good result, marked, only to the same user with the same arguments and only for a time', async () => {
    const { shop, clock, taskward } = await setUp({
      server: { breaker: { failures: 100 } },
      tools: { shop_lookup: { fallback: { cached: '10m' }, repeat: false } },
    });
    const open = (user_id) => taskward.open('free', { order_id: 'A1' }, { user_id, max_retries: 0 });
    const [ann, bob] = [await open('ann'), await open('bob')];
    const lookUp = async (task, order_id = 'A1') => (await task.call('shop_lookup', { order_id })).body;
    await lookUp(ann);
    shop.failWith = () => 503;
    expect(await lookUp(ann)).toMatchObject({ status: 'degraded', content: { order_id: 'A1' } });
    for (const body of [await lookUp(bob), await lookUp(ann, 'A2')]) expect(body.status).toBeGreaterThan(500);
    clock.advance(601_000);
    expect((await lookUp(ann)).status).toBeGreaterThan(500);
  });

  test('stands in for an open breaker, but never for a write that may have run', async () => {
    const { shop, note, notesFailing } = await setUp({ tools: { shop_note: { fallback: { value: 'Later.' } } } });
    shop.failWith = () => 500;
    expect((await note()).body.outcome).toBe('unknown');
    await notesFailing(4);
    const answer = await note();
    expect([answer.body.status, textOf(answer), shop.calls]).toEqual(['degraded', 'Later.', []]);
  });
});

test('a tool’s timeout takes the place of its server’s', async () => {
  const taskward = await embedTaskward({
    servers: {
      hasty: stdioServer({}, { timeout: '100ms' }).config,
      calm: stdioServer({}, { timeout: '100ms' }).config,
    },
    tools: { calm_echo: { timeout: '10s' } },
  });
  expect((await taskward.call('hasty_echo', { after: 5000 })).body).toMatchObject({ status: 504, code: 'timeout' });
  expect(textOf(await taskward.call('calm_echo', { text: 'done', after: 300 }))).toBe('done');
});

describe('the queue', () => {
  test('holds calls past the concurrency, and refuses those past its own length', async () => {
    const { shop, note } = await setUp({ server: { concurrency: 2, queue: 1 } });
    const release = shop.hold('note');
    const answers = [note(), note(), note(), note()];
    expect((await Promise.race(answers)).body).toMatchObject({ status: 503, code: 'server_busy' });
    await expect.poll(() => shop.calls).toHaveLength(2);
    release();
    expect((await Promise.all(answers)).map(({ status }) => status).sort()).toEqual([200, 200, 200, 503]);
  });

  test('has room by default for a burst of 1,000 calls', async () => {
    const { gateway } = await embedTaskward({ servers: { mock: stdioServer().config } });
    const caller = gateway.access.resume('key:admin', '');
    const texts = Array.from({ length: 1000 }, (_, n) => `call ${n}`);
    const calls = texts.map((text) => gateway.calls.call(caller, { tool: 'mock_echo', args: { text, after: 20 } }));
    expect((await Promise.all(calls)).map(({ result }) => result.content[0].text)).toEqual(texts);
  });
});
