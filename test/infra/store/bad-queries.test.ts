import { expect, test } from 'vitest';
import { helpDesk, startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward } from '../../support/taskward.ts';

describeStores('a fault that is not an outage', (store) => {
  async function setUp() {
    const shop = await startShop();
    const api = await embedTaskward(helpDesk(shop), { store });
    /** Has the database itself reject the events that meet a condition. */
    const reject = (condition) =>
      api.project.sql(
        store === 'postgres'
          ? `alter table events add check (not (${condition}))`
          : `create trigger reject after insert on events when exists (select 1 from events where ${condition})
            begin select raise(abort, 'rejected'); end`,
      );
    const expectHealthy = async () => {
      expect((await api.get('/healthz')).status).toBe(200);
      expect(api.output()).not.toContain('The store failed');
    };
    return { shop, api, reject, expectHealthy };
  }

  test('an append that the database rejects fails alone, and its call is not sent', async () => {
    const { shop, api, reject, expectHealthy } = await setUp();
    await reject(`payload like '%poison%'`);
    const tasks = await Promise.all(Array.from({ length: 12 }, () => api.open('free')));
    // Every task has three calls at once, so some good appends are decided on top of the bad one.
    const notes = tasks.flatMap((task, n) => ['a', n === 5 ? 'poison' : 'b', 'c'].map((text) => ({ task, text })));
    const answers = await Promise.all(notes.map(({ task, text }) => task.call('shop_note', { text })));
    expect(answers.map(({ status }) => status)).toEqual(notes.map(({ text }) => (text === 'poison' ? 500 : 200)));
    expect(shop.calls).toHaveLength(35);
    expect((await api.get(`/audit/${tasks[5].id}`)).body).toMatchObject({ verified: true, events: { length: 5 } });
    await expectHealthy();
  });

  test('a write whose result the database rejects says that it ran, and is not sent again', async () => {
    const { shop, api, reject, expectHealthy } = await setUp();
    await reject(`type = 'call.finished' and payload like '%poison%'`);
    const task = await api.open('free');
    const refund = () => task.call('shop_refund', { order_id: 'poison', amount: 5 });
    expect((await refund()).body).toMatchObject({ code: 'internal_error', outcome: 'done' });
    await expect.poll(() => task.events('approval.opened')).toHaveLength(1);
    expect((await refund()).body).toMatchObject({ outcome: 'unknown' });
    expect(shop.calls).toHaveLength(1);
    await expectHealthy();
  });

  test('a read that is wrong fails alone', async () => {
    const { api, expectHealthy } = await setUp();
    await api.project.sql('alter table memories rename to hidden');
    expect((await api.get('/users/ann/memory')).status).toBe(500);
    await expectHealthy();
  });

  test('a commit listener that throws fails neither the call nor the listeners after it', async () => {
    const { api, expectHealthy } = await setUp();
    const task = await api.open('free');
    const heard = [];
    api.gateway.journals.onCommit(() => {
      throw new Error('a broken listener');
    });
    api.gateway.journals.onCommit((events) => heard.push(...events.map(({ type }) => type)));
    expect((await task.call('shop_note')).body.status).toBe('success');
    expect(heard).toEqual(['call.started', 'call.finished']);
    expect(api.output()).toContain('a broken listener');
    await expectHealthy();
  });

  test('an append whose derived rows cannot be made leaves no gap in its journal', async () => {
    const { api } = await setUp();
    const task = await api.open('free');
    api.gateway.journals.deriveRows((events) => {
      if (events.some(({ data }) => data.args?.text === 'poison')) throw new Error('a broken deriver');
      return [];
    });
    expect((await task.call('shop_note', { text: 'poison' })).status).toBe(500);
    expect((await task.call('shop_note', { text: 'fine' })).status).toBe(200);
    expect((await api.get(`/audit/${task.id}`)).body).toMatchObject({ verified: true, events: { length: 3 } });
  });
});
