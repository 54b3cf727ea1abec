import { describe, expect, test } from 'vitest';
import { answerWith, HELPDESK, helpDesk, startShop, toolError } from '../../support/shop.ts';
import { embedTaskward, movableClock } from '../../support/taskward.ts';

const parcel = (digit = 9) => ({ tracking_number: `SF12345678${digit}CN` });
const refund = { order_id: 'A1', amount: 5 };

async function setUp(config = {}) {
  const [shop, clock] = [await startShop(), movableClock()];
  const taskward = await embedTaskward(helpDesk(shop, config), { clock });
  const desk = taskward.as(HELPDESK);
  return { shop, clock, taskward, desk, task: await desk.open('free') };
}

describe('checks', () => {
  test('a call is answered, and journalled before and after with actor, timing and trace', async () => {
    const { desk, task } = await setUp();
    const trace = '4bf92f3577b34da6a3ce929d0e0e4736';
    const { body } = await desk
      .as(task.token)
      .post('/tool?name=shop_refund', { params: refund }, { traceparent: `00-${trace}-00f067aa0ba902b7-01` });
    expect(body).toMatchObject({
      status: 'success',
      content: refund,
      tool_call_id: expect.any(String),
      timestamp: expect.any(String),
    });
    expect(await task.events()).toMatchObject([
      { seq: 1, type: 'task.opened', actor: 'key:helpdesk', trace_id: expect.stringMatching(/^[\da-f]{32}$/) },
      {
        seq: 2,
        type: 'call.started',
        actor: 'token:helpdesk',
        trace_id: trace,
        data: { tool: 'shop_refund', args: refund, effect: 'write' },
      },
      { seq: 3, type: 'call.finished', trace_id: trace, data: { status: 'success', duration_ms: expect.any(Number) } },
    ]);
  });

  test('a tool stays closed until its intent is declared, and the refusal names the intent', async () => {
    const { desk, shop } = await setUp();
    const task = await desk.open('returns', { order_id: 'A1' });
    expect((await task.call('shop_track', parcel())).body).toMatchObject({
      status: 403,
      code: 'tool_outside_intent',
      hint: expect.stringContaining('verify'),
    });
    expect((await task.call('shop_note')).body).toMatchObject({ status: 403, code: 'tool_not_allowed' });
    expect((await task.call('shop_trak')).body).toMatchObject({
      status: 404,
      detail: expect.stringContaining('"shop_track"'),
    });
    expect(shop.calls).toEqual([]);
    await task.intent('verify', parcel());
    expect((await task.call('shop_track', parcel())).status).toBe(200);
  });

  test('outside a task only direct_tools are open, and the call has a journal of its own', async () => {
    const { desk } = await setUp();
    const refused = await desk.call('shop_refund', refund);
    expect(refused.status).toBe(403);
    expect(await desk.task(refused.body.audit_id).events()).toMatchObject([{ type: 'call.refused' }]);
    const { body } = await desk.call('shop_track', parcel(), { user_id: 'ann' });
    expect(await desk.task(body.audit_id).events()).toMatchObject([
      { type: 'call.started', data: { user_id: 'ann' } },
      { type: 'call.finished' },
    ]);
    expect((await desk.task(body.audit_id).call('shop_refund', refund)).status).toBe(404);
  });

  test('bad arguments are named field by field, in the answer and in the journal', async () => {
    const { task, shop } = await setUp();
    const { body, headers } = await task.call('shop_refund', { amount: '5' });
    expect(headers.get('content-type')).toContain('application/problem+json');
    expect(body).toMatchObject({ status: 400, code: 'invalid_arguments' });
    expect(body.errors.map(({ path }) => path).sort()).toEqual(['amount', 'order_id']);
    expect(await task.events('call.refused')).toMatchObject([
      { data: { code: 'invalid_arguments', errors: body.errors } },
    ]);
    expect(shop.calls).toEqual([]);
  });

  test('a placeholder in a required id is refused, and a real id that looks a little like one is not', async () => {
    const { task } = await setUp();
    for (const order_id of [
      'NULL',
      'undefined',
      ' ',
      'N/A',
      '<order_id>',
      '{{order_id}}',
      'order_id',
      'YOUR_ORDER_ID',
      '未知',
    ]) {
      expect((await task.call('shop_lookup', { order_id })).body, order_id).toMatchObject({
        code: 'placeholder_argument',
        errors: [{ path: 'order_id' }],
      });
    }
    for (const order_id of [
      'NULL-7',
      '0',
      'NA',
      'XX',
      '#W123',
      '<a1@mail.example>',
      '{3f2504e0-4f89-11d3-9a0c-0305e82c3301}',
    ]) {
      expect((await task.call('shop_lookup', { order_id })).status, order_id).toBe(200);
    }
  });

  test('rate counts within a task, and total_rate across tasks', async () => {
    const { task, desk, clock } = await setUp({ tools: { shop_track: { rate: '2/60s', total_rate: '3/30s' } } });
    const statuses = async (who, ...digits) =>
      (await Promise.all(digits.map((digit) => who.call('shop_track', parcel(digit)))))
        .map(({ status }) => status)
        .sort();
    expect(await statuses(task, 1, 2, 3)).toEqual([200, 200, 429]);
    const other = await desk.open('free');
    expect(await statuses(other, 1, 2)).toEqual([200, 429]);
    clock.advance(31_000);
    expect(await statuses(other, 3)).toEqual([200]);
    const { headers, body } = await task.call('shop_track', parcel(4));
    expect(body.code).toBe('rate_limited');
    expect(Number(headers.get('retry-after'))).toBeLessThanOrEqual(29);
    clock.advance(30_000);
    expect(await statuses(task, 4)).toEqual([200]);
  });

  test('the same read passes three times a minute and the same write once, however keys are ordered', async () => {
    const { task, shop, clock } = await setUp();
    await Promise.all([1, 2, 3, 4, 5].map(() => task.call('shop_refund', refund)));
    await Promise.all([1, 2, 3, 4, 5].map(() => task.call('shop_track', parcel())));
    clock.advance(60_000);
    expect((await task.call('shop_refund', { amount: 5, order_id: 'A1' })).body).toMatchObject({
      status: 429,
      code: 'repeated_call',
    });
    expect([shop.received('track').length, shop.received('refund').length]).toEqual([3, 1]);
    expect((await task.call('shop_track', parcel())).status).toBe(200);
  });

  test('a write whose errors have no effect may be made again at once', async () => {
    const { task, shop } = await setUp({ tools: { shop_refund: { errors: 'no_effect' } } });
    shop.on.refund = () => toolError('The card was declined.');
    expect(await task.call('shop_refund', refund)).toMatchObject({
      status: 200,
      body: { status: 'error', content: [{ text: 'The card was declined.' }] },
    });
    shop.on.refund = answerWith;
    expect((await task.call('shop_refund', refund)).body.status).toBe('success');
  });

  test('a write whose output breaks the contract is refused by field, and counts as having run', async () => {
    const { task, shop } = await setUp();
    shop.on.refund = () => answerWith({ amount: 'five' });
    expect((await task.call('shop_refund', refund)).body).toMatchObject({
      status: 502,
      code: 'invalid_output',
      errors: [{ path: 'amount' }],
    });
    expect((await task.call('shop_refund', refund)).body.code).toBe('repeated_call');
    expect(await task.events('call.finished')).toMatchObject([
      { data: { status: 'invalid_output', refusal: { errors: [{ path: 'amount' }] } } },
    ]);
    expect(shop.calls).toHaveLength(1);
  });
});

describe('retries and fallbacks', () => {
  const failTimes = (times) => () => (times-- > 0 ? 503 : undefined);

  test("a read is retried after a passing fault or bad output, up to the task's max_retries", async () => {
    const { task, shop, desk } = await setUp();
    shop.failWith = failTimes(2);
    expect((await task.call('shop_track', parcel())).body.status).toBe('success');
    expect(await task.events('call.finished')).toMatchObject([{ data: { attempts: 3 } }]);

    shop.on.lookup = () => answerWith({});
    const strict = await desk.open('free', {}, { max_retries: 1 });
    expect((await strict.call('shop_lookup', { order_id: 'A1' })).status).toBe(502);
    expect(shop.received('lookup')).toHaveLength(2);
  });

  test("a tool's own error is not retried", async () => {
    const { task, shop } = await setUp();
    shop.on.track = () => toolError('No such parcel.');
    expect((await task.call('shop_track', parcel())).body.status).toBe('error');
    expect(shop.calls).toHaveLength(1);
  });

  test('a write is retried only if the config says that it is idempotent', async () => {
    const { task, shop } = await setUp({ tools: { shop_note: { idempotent: true } } });
    shop.failWith = failTimes(1);
    expect((await task.call('shop_note')).body.status).toBe('success');
    shop.failWith = failTimes(1);
    expect((await task.call('shop_refund', refund)).body).toMatchObject({ status: 502, outcome: 'unknown' });
    expect(shop.received('refund')).toEqual([]);
  });

  test('a cached fallback is marked, and is only for the same user and arguments while it is fresh', async () => {
    const { shop, desk, clock } = await setUp({
      tools: { shop_track: { fallback: { cached: '10m' } } },
      free: { max_retries: 0 },
    });
    const [ann, bob] = [await desk.open('free'), await desk.open('free', {}, { user_id: 'bob' })];
    await ann.call('shop_track', parcel());
    shop.failWith = () => 503;
    expect((await ann.call('shop_track', parcel())).body).toMatchObject({
      status: 'degraded',
      content: parcel(),
      degraded: { code: 'server_failed' },
    });
    expect((await bob.call('shop_track', parcel())).status).toBe(502);
    expect((await ann.call('shop_track', parcel(1))).status).toBe(502);
    clock.advance(11 * 60_000);
    expect((await ann.call('shop_track', parcel())).status).toBe(502);
  });

  test('an open breaker answers 503 or the fallback, and a fallback never covers a write that may have run', async () => {
    const { task, shop } = await setUp({
      tools: { 'shop_{track,refund}': { fallback: { value: { later: true } } } },
      free: { max_retries: 0 },
    });
    shop.failWith = () => 500;
    expect((await task.call('shop_refund', refund)).body).toMatchObject({ status: 502, outcome: 'unknown' });
    for (const order_id of ['1', '2', '3', '4', '5']) await task.call('shop_lookup', { order_id });
    shop.failWith = undefined;
    expect((await task.call('shop_lookup', { order_id: '6' })).body).toMatchObject({
      status: 503,
      code: 'server_unavailable',
    });
    expect((await task.call('shop_track', parcel())).body).toMatchObject({
      status: 'degraded',
      content: { later: true },
    });
    expect(shop.calls).toEqual([]);
  });
});
