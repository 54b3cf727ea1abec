import { expect, test } from 'vitest';
import { placesHolding } from '../../support/privacy.ts';
import { answerWith, helpDesk, startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward } from '../../support/taskward.ts';

const PERSONAL = { who: 'Zelda Quux', member: 7_304_918_265, total: 86_420_975, email: 'zelda@example.com' };
const all = (term) => `sum(subject_writes.map(c, ${term}))`;

/** A cap of 100, as what has been paid so far, and the arguments of a payment under it. */
const CAPS = {
  'a field of any name': [all('c.args.usd'), (usd) => ({ usd })],
  'a field that it asks for first': [all('"金额" in c.args ? c.args["金额"] : 0'), (金额) => ({ 金额 })],
  'an optional field': [all('c.args.?usd.orValue(0)'), (usd) => ({ usd })],
  'a number given as text': [all('double(c.args.pay.usd)'), (usd) => ({ pay: { usd: `${usd}.00`, ...PERSONAL } })],
  'the lines of a list': [
    all('sum(c.args.lines.map(l, l.n * l.each))'),
    (n) => ({ lines: [{ n, each: 1, ...PERSONAL }] }),
  ],
  'the values of a map': [all('sum(c.args.by.map(k, c.args.by[k]))'), (n) => ({ by: { card: n - 1, cash: 1 } })],
  'a field of a bound list': ['cel.bind(a, subject_writes.map(c, c.args), sum(a.map(x, x.usd)))', (usd) => ({ usd })],
  'a field of a fact': ['sum(facts.earlier.map(e, e.args.usd))', (usd) => ({ usd })],
  'a field of a large result': [all('c.result.usd'), (usd) => ({ usd, pad: 'x'.repeat(5000) })],
  'a rate for each currency': [all('c.args.n * {"EUR": 2}[c.args.in_]'), (n) => ({ n: n / 2, in_: 'EUR' })],
  'writes that match this one': [
    all('c.args.who == args.who && c.args.member in [args.member] && c.args.paid ? c.args.usd : 0'),
    (usd) => ({ usd, paid: true }),
  ],
};

async function deskWith(require, store) {
  const shop = await startShop();
  const facts = { earlier: { value: 'subject_writes.filter(c, c.status != "error")' } };
  const rules = [{ name: 'cap', tools: ['shop_note'], facts, require }];
  const taskward = await embedTaskward(helpDesk(shop, { free: { rules } }), { store });
  const note = async (user_id, args) =>
    (await (await taskward.open('free', { order_id: 'A1' }, { user_id })).call('shop_note', args)).body;
  return { shop, taskward, note };
}

describeStores('a cap outlives the erasure of a user, whose data goes,', (store) => {
  test.each(Object.keys(CAPS))('when it adds up %s', async (name) => {
    const [paid, argsFor] = CAPS[name];
    const { taskward, note } = await deskWith(`${paid} + args.next <= 100`, store);
    expect((await note('ann', { ...argsFor(60), ...PERSONAL, next: 60 })).status).toBe('success');
    await taskward.delete('/users/ann');
    for (const value of Object.values(PERSONAL))
      expect(await placesHolding(taskward.project, String(value))).toEqual([]);
    expect((await note('bob', { ...PERSONAL, next: 41 })).detail).toBe('The rule cap does not allow this.');
    expect((await note('bob', { ...PERSONAL, next: 40 })).status).toBe('success');
  });
});

test('what masking hides goes even if a rule reads it, and then equals nothing', async () => {
  const { shop, taskward, note } = await deskWith(
    'subject_writes.all(c, c.args.email != args.email && c.result.phone != 0)',
  );
  shop.on.note = () => answerWith({ phone: 13_812_345_678 });
  const task = await taskward.open('free', { order_id: 'A1' });
  await task.call('shop_note', PERSONAL);
  await taskward.delete('/users/ann');
  const [{ data }] = await task.events('journal.erased');
  expect(JSON.stringify(data.writes)).toContain(
    '"args":{"email":{"$erased":null}},"result":{"phone":{"$erased":null}}',
  );
  expect((await note('bob', PERSONAL)).status).toBe('success');
});

test('a rule that looks inside an erased text refuses, and says why', async () => {
  const { taskward, note } = await deskWith('subject_writes.all(c, size(c.args.who) < 50)');
  await note('ann', PERSONAL);
  await taskward.delete('/users/ann');
  expect((await note('bob', PERSONAL)).detail).toContain('went when its user was erased');
});
