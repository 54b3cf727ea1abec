import { expect, test } from 'vitest';
import { answerWith } from '../../support/shop.ts';
import { describeStores, embedTaskward } from '../../support/taskward.ts';
import { cap, ORDER, PARCEL_FACT, refund, startWith } from './support.ts';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

const byFact = {
  name: 'cap',
  tools: ['shop_refund'],
  facts: PARCEL_FACT,
  require: 'facts.parcel.refunded + args.amount <= 100',
};

describeStores('50 parallel refunds of 10 under a cap of 100 send exactly 10', (store) => {
  const layouts = (store === 'postgres' ? [1, 2] : [1]).flatMap((gateways) => [
    { gateways, tasks: 1, by: 'calls', rule: cap(100, 'calls') },
    { gateways, tasks: 5, by: 'subject_writes', rule: cap(100) },
    { gateways, tasks: 5, by: 'a fact', rule: byFact },
  ]);

  test.each(layouts)('$tasks tasks on $gateways gateways, counted by $by', async ({ gateways, tasks, rule }) => {
    const { shop, taskward } = await startWith([rule], {}, { store });
    shop.on.track = () => answerWith({ refunded: 10 * shop.received('refund').length });
    const all = await times(gateways, (index) => (index === 0 ? taskward : embedTaskward(taskward.project)));
    const opened = await times(tasks, () => taskward.open('free', ORDER));

    const answers = await times(50, (index) =>
      all[index % gateways]
        .task(opened[index % tasks].id)
        .call('shop_refund', refund(10), { tool_call_id: `c${index}` }),
    );
    expect(shop.received('refund')).toHaveLength(10);
    expect(answers.filter(({ status }) => status === 200)).toHaveLength(10);
    expect(answers.filter(({ body }) => body.rule === 'cap')).toHaveLength(40);
  });
});
