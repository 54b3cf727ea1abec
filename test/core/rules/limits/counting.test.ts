import { expect, test } from 'vitest';
import { answerWith, BOSS, HELPDESK, RIVAL, toolError } from '../../../support/shop.ts';
import { describeStores } from '../../../support/taskward.ts';
import { HOUR, pay, perOrder, refunds, startLimited, statusesOf, usedOf } from './support.ts';

describeStores('a limit', (store) => {
  test('holds across tasks, keys, direct calls and spellings, and says what is left', async () => {
    const limits = { 'per-order': perOrder(100, { message: 'Offer a coupon instead.' }) };
    const { shop, taskward } = await startLimited(limits, {}, { store });
    const task = await taskward.as(HELPDESK).open('free');
    await pay(task, 40, 'ORD-1');
    await pay(await taskward.as(RIVAL).open('free', {}, { user_id: 'bob' }), 30, 'ord-1');
    await pay(taskward, 20, ' Ord-1 ');

    const refused = await pay(task, 11, 'ORD-1');
    expect(refused.status).toBe(403);
    expect(refused.body).toMatchObject({ code: 'limit_reached', limit: 'per-order', left: 10, outcome: 'not_sent' });
    expect(refused.body.detail).toMatch(/It has 10 left, and this call needs 11. It counts from 20.* Offer a coupon/);
    expect(await task.events('call.refused')).toMatchObject([{ data: { limit: 'per-order' } }]);
    expect(await statusesOf(task, [10, 1], 'ORD-1')).toEqual([200, 403]);
    expect(await statusesOf(task, [101, 100], 'ORD-2')).toEqual([403, 200]);
    expect(shop.received('refund')).toHaveLength(5);
    expect(JSON.stringify(await taskward.project.sql('select * from limit_counters'))).not.toMatch(/ord-/i);
  });

  test('adds decimals and long integers exactly, and refuses a sum that is negative or no number', async () => {
    const cap = (max) => ({ tools: ['shop_note'], sum: 'args.n', when: `args.cap == ${max}`, max });
    const { taskward } = await startLimited({ cents: cap(0.3), wei: cap(2n ** 70n) }, {}, { store });
    const note = async (cap, n) => (await taskward.call('shop_note', { cap, n })).body;
    for (const n of [0.1, 0.2]) expect((await note(0.3, n)).status).toBe('success');
    expect(await note(0.3, 1e-12)).toMatchObject({ code: 'limit_reached', left: 0 });
    for (const n of [2n ** 70n - 1n, 1]) expect((await note(2n ** 70n, n)).status).toBe('success');
    expect((await note(2n ** 70n, 2)).code).toBe('limit_reached');

    expect((await note(0.3, -1)).detail).toBe('The limit cents could not be checked: args.n is negative.');
    for (const n of ['0', null, [0], true]) expect((await note(0.3, n)).detail).toContain('is not a number');
    expect(await note(0.3, undefined)).toMatchObject({ status: 403, code: 'rule_refused', limit: 'cents' });
    expect(await usedOf(taskward, 'cents')).toBe(0.3);
  });

  test('has a window that slides call by call, and keeps nothing of calls that have left it', async () => {
    const { taskward, clock } = await startLimited({ daily: perOrder(100, { within: '24h' }) }, {}, { store });
    await pay(taskward, 60);
    clock.advance(12 * HOUR);
    expect(await statusesOf(taskward, [40, 1])).toEqual([200, 403]);
    clock.advance(12 * HOUR - 30_000);
    expect(await statusesOf(taskward, [1])).toEqual([403]);
    clock.advance(30_000);
    expect(await statusesOf(taskward, [61, 60, 1])).toEqual([403, 200, 403]);
    expect((await pay(taskward, 1)).body.detail).not.toContain('counts from');

    clock.advance(24 * HOUR);
    await taskward.gateway.limits.catchUp();
    expect(await taskward.project.sql('select * from limit_shares')).toEqual([]);
    expect(await taskward.project.sql(`select * from limit_counters where counter != 'expiries'`)).toEqual([]);
  });

  test('counts a write that may have run, once, and gives back one that did not', async () => {
    const limits = { total: { ...refunds, max: 1000 }, daily: { ...refunds, within: '24h', max: 1000 } };
    const config = { tools: { shop_refund: { timeout: '300ms' } } };
    const { shop, taskward, clock } = await startLimited(limits, config, { store });
    const task = await taskward.open('free', {}, { timeout_seconds: 200_000 });
    const used = async () => [await usedOf(taskward, 'total'), await usedOf(taskward, 'daily')];
    const say = (id, outcome) => taskward.post(`/calls/${id}/outcome`, { state_id: task.id, outcome });

    await pay(task, 1, 'A', 'paid');
    await pay(task, 1, 'A', 'paid');
    shop.failWith = () => 401;
    expect((await pay(task, 2)).body.outcome).toBe('not_sent');
    shop.failWith = undefined;
    expect(await used()).toEqual([1, 1]);

    shop.on.refund = () => toolError('The bank hung up.');
    for (const amount of [10, 20, 40]) await pay(task, amount, 'A', `error-${amount}`);
    expect(await used()).toEqual([71, 71]);
    await say('error-10', 'did_not_happen');
    await say('error-20', 'happened');
    expect(await used()).toEqual([61, 61]);

    const release = shop.hold('refund');
    const [, lost] = await Promise.all([pay(task, 100, 'A', 'late'), pay(task, 200, 'A', 'lost')]);
    expect(await used()).toEqual([361, 361]);
    await say('late', 'did_not_happen');
    shop.on.refund = answerWith;
    expect((await taskward.post(`/approvals/${lost.body.approval_id}`, { decision: 'resend' })).status).toBe(200);
    expect(await used()).toEqual([261, 261]);
    release();

    clock.advance(25 * HOUR);
    await pay(task, 5);
    const [total] = await used();
    await say('error-40', 'did_not_happen');
    expect(await used()).toEqual([total - 40, 5]);
  });
});

test('a running write counts, and its retry is answered although the limit is full', async () => {
  const { shop, taskward } = await startLimited({ one: { max: 1 } });
  const task = await taskward.open('free');
  const release = shop.hold('note');
  const first = task.call('shop_note', { n: 1 });
  await expect.poll(() => shop.calls).toHaveLength(1);
  const retry = task.call('shop_note', { n: 1 });
  expect((await task.call('shop_note', { n: 2 })).body.code).toBe('limit_reached');
  release();
  expect([(await first).status, (await retry).status, shop.calls.length]).toEqual([200, 200, 1]);
});

test('one line allows 20 writes in each task, and leaves reads and direct calls alone', async () => {
  const { shop, taskward } = await startLimited({
    'task-writes': { when: 'effect == "write"', per: 'task.id', max: 20 },
  });
  const task = await taskward.open('free');
  const answers = await Promise.all(Array.from({ length: 30 }, (_, n) => task.call('shop_note', { n })));
  expect([answers.filter(({ status }) => status === 200).length, shop.calls.length]).toEqual([20, 20]);
  expect((await task.call('shop_lookup', { order_id: 'A' })).status).toBe(200);
  expect((await taskward.call('shop_note')).status).toBe(200);
  expect((await (await taskward.open('free')).call('shop_note')).status).toBe(200);
});

test('a read counts only where a limit names it or asks about the effect', async () => {
  const { taskward } = await startLimited({
    glob: { tools: ['shop_*'], max: 9 },
    named: { tools: ['shop_lookup'], max: 1 },
    reads: { when: 'effect == "read"', max: 9 },
    direct: { when: 'task == null', max: 9 },
  });
  await taskward.call('shop_note');
  await taskward.call('shop_track', { tracking_number: 'SF123456789CN' });
  await taskward.call('shop_lookup', { order_id: 'A' });
  expect((await taskward.call('shop_lookup', { order_id: 'B' })).body.limit).toBe('named');
  expect((await taskward.get('/limits')).body.limits.map(({ used }) => used)).toEqual([1, 1, 2, 1]);
});

test('a call past `over: approve` is held, and counts once a person lets it past', async () => {
  const { shop, taskward } = await startLimited({ payout: { ...refunds, max: 100, over: 'approve' } });
  const task = await taskward.as(HELPDESK).open('free');
  await pay(task, 90);
  const [held, other] = [await pay(task, 20), await pay(taskward, 30)];
  expect([held.status, other.status, await usedOf(taskward, 'payout')]).toEqual([202, 202, 90]);
  const path = `/approvals/${held.body.approval_id}`;
  expect((await taskward.get(path)).body.reasons).toMatchObject([{ rule: 'payout', message: /10 left/ }]);
  await taskward.as(BOSS).post(path, { decision: 'approve' });
  expect((await taskward.get('/limits/payout')).body).toMatchObject({ used: 110, left: 0 });
  expect([(await pay(task, 1)).status, shop.calls.length]).toEqual([202, 2]);
});

test('a limit that fills while a call is held is passed only by someone who has been shown it', async () => {
  const rules = [{ name: 'large', approve_if: 'args.amount > 50' }];
  const { shop, taskward } = await startLimited({ payout: { ...refunds, max: 100, over: 'approve' } }, { rules });
  const task = await taskward.as(HELPDESK).open('free');
  const path = `/approvals/${(await pay(task, 60)).body.approval_id}`;
  const approve = async (revision) => (await taskward.as(BOSS).post(path, { decision: 'approve', revision })).body;
  await pay(task, 50);
  expect(await approve(0)).toMatchObject({ status: 'open', reasons: [{ rule: 'large' }, { rule: 'payout' }] });
  expect((await taskward.as(BOSS).get(`${path}/review`)).body).toMatchObject({ agreed: [1, 0], has_voted: false });
  expect([(await approve(0)).code, shop.calls.length]).toEqual(['conflict', 1]);
  expect([(await approve(1)).result.status, await usedOf(taskward, 'payout')]).toEqual(['success', 110]);
});

test('a held call takes nothing, is checked again on approval, and is not held if it cannot fit', async () => {
  const rules = [
    { name: 'large', approve_if: 'args.amount > 50' },
    { mode: 'observe', require: false },
  ];
  const { shop, taskward } = await startLimited({ cap: perOrder(100) }, { rules });
  const task = await taskward.open('free');
  const held = [await pay(task, 60), await pay(task, 70)];
  const approve = async ({ body }) =>
    (await taskward.post(`/approvals/${body.approval_id}`, { decision: 'approve' })).body;
  expect(await task.events('rule.observed')).toHaveLength(2);
  expect((await approve(held[0])).result.status).toBe('success');
  expect((await approve(held[1])).refusal).toMatchObject({ code: 'limit_reached', left: 40 });
  expect([(await pay(task, 55)).body.code, shop.calls.length]).toEqual(['limit_reached', 1]);
});

test('in `observe` mode a limit counts, stops nothing, and journals what it would have done', async () => {
  const { taskward } = await startLimited({
    cap: { ...refunds, max: 100, mode: 'observe' },
    ask: { max: 2, over: 'approve', mode: 'observe' },
  });
  const task = await taskward.open('free');
  expect(await statusesOf(task, [100, 1, 2])).toEqual([200, 200, 200]);
  const observed = (await task.events('rule.observed')).map(({ data }) => `${data.rule} ${data.would}`);
  expect(observed).toEqual(['cap refuse', 'cap refuse', 'ask approve']);
  expect(await usedOf(taskward, 'cap')).toBe(103);
});
