import { expect, test } from 'vitest';
import { answerWith, helpDesk, startShop } from '../../support/shop.ts';
import { embedTaskward } from '../../support/taskward.ts';
import { cap, ORDER, PARCEL_FACT, refund, startWith } from './support.ts';

const large = { name: 'large', tools: ['shop_refund'], approve_if: 'args.amount > 50' };

test('approve_if holds a call for a person, but a refusal by a later rule comes first', async () => {
  const { shop, task } = await startWith([large, cap(100)]);
  expect((await task.call('shop_refund', refund(101))).status).toBe(403);
  expect((await task.call('shop_refund', refund(51))).status).toBe(202);
  expect((await task.call('shop_refund', refund(50))).status).toBe(200);
  expect(await task.events('approval.opened')).toMatchObject([{ data: { reasons: [{ rule: 'large' }] } }]);
  expect(shop.received('refund')).toEqual([refund(50)]);
});

test.each([
  ['require', 'args.level < 3', {}, 'args.level is missing'],
  ['require', 'args.level < 3', { level: '1' }, 'cannot be worked out from this string and number'],
  ['require', 'args.level', { level: 1 }, 'neither true nor false'],
  ['approve_if', 'args.level > 3', {}, 'args.level is missing'],
])('%s: %s throws on %j, and so refuses', async (key, expression, args, why) => {
  const { shop, task } = await startWith([{ name: 'level', tools: ['shop_note'], [key]: expression }]);
  const { status, body } = await task.call('shop_note', args);
  expect([status, body.rule, body.detail]).toEqual([403, 'level', expect.stringContaining(why)]);
  expect(shop.calls).toEqual([]);
});

test('an observing rule journals what it would have done, and stops nothing even when it throws', async () => {
  const broken = { name: 'broken', require: 'task.context.absent' };
  const { shop, task } = await startWith([cap(100), large, broken].map((rule) => ({ ...rule, mode: 'observe' })));
  expect((await task.call('shop_refund', refund(101), { tool_call_id: 'c1' })).status).toBe(200);
  expect((await task.events('rule.observed')).map(({ data }) => data)).toMatchObject([
    { tool_call_id: 'c1', rule: 'cap', would: 'refuse', message: 'Offer a coupon instead.' },
    { rule: 'large', would: 'approve' },
    { rule: 'broken', would: 'refuse' },
  ]);
  expect(shop.received('refund')).toHaveLength(1);
});

async function returnsWith(compensate) {
  const shop = await startShop();
  const intents = { compensate: { tools: ['shop_refund'], ...compensate } };
  const taskward = await embedTaskward(helpDesk(shop, { returns: { start: undefined, intents } }));
  return { shop, task: await taskward.open('returns', ORDER) };
}

test("an intent's require keeps its tools closed until it holds", async () => {
  const { shop, task } = await returnsWith({
    facts: PARCEL_FACT,
    require: 'params.why == "late" && calls.exists(c, c.tool == "shop_lookup") && facts.parcel.late',
    message: 'Look the order up first.',
  });
  const declare = (why) => task.intent('compensate', { why });
  shop.on.track = () => answerWith({ late: false });
  expect((await declare('late')).body).toMatchObject({ code: 'rule_refused', detail: 'Look the order up first.' });
  await task.call('shop_lookup', ORDER);
  expect((await declare('late')).status).toBe(403);
  shop.on.track = () => answerWith({ late: true });
  expect((await declare('bored')).status).toBe(403);
  expect((await task.call('shop_refund', refund(1))).body.code).toBe('tool_outside_intent');
  expect(await task.events('intent.refused')).toHaveLength(3);

  expect((await declare('late')).status).toBe(200);
  expect((await task.call('shop_refund', refund(1))).status).toBe(200);
});

test("an intent's require can be observed too", async () => {
  const { task } = await returnsWith({ require: 'size(calls) > 0', mode: 'observe' });
  expect((await task.intent('compensate')).status).toBe(200);
  expect(await task.events('rule.observed')).toMatchObject([{ data: { intent: 'compensate', would: 'refuse' } }]);
});
