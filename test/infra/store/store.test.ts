import { describe, expect, inject, test } from 'vitest';
import { projectWithOutages } from '../../support/outage.ts';
import { freePort } from '../../support/ports.ts';
import { createDatabase } from '../../support/postgres.ts';
import { startRelay } from '../../support/relay.ts';
import { helpDesk, startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward, project } from '../../support/taskward.ts';

const refund = { order_id: 'A1', amount: 5 };

describeStores('the start is stopped, with the cause,', (store) => {
  async function usedStore() {
    const taskward = await embedTaskward({}, { store });
    await taskward.close();
    return taskward.project;
  }

  test('by a store from a newer version', async () => {
    const home = await usedStore();
    await home.sql(`insert into taskward_migrations values ('999-future', '2099-01-01T00:00:00.000Z')`);
    await expect(embedTaskward(home)).rejects.toThrow('newer version of Taskward');
  });

  test('by a store that cannot be read back', async () => {
    const home = await usedStore();
    await home.sql('drop table heads');
    await expect(embedTaskward(home)).rejects.toThrow(/cannot be used: .*heads/);
  });

  test('by a secret other than the one that signed the journal', async () => {
    const home = await usedStore();
    await expect(embedTaskward({ ...home, env: { TASKWARD_SECRET: 'another-secret' } })).rejects.toThrow(
      'is not the secret that',
    );
    await expect(embedTaskward({ ...home, env: {} })).rejects.toThrow('TASKWARD_SECRET');
  });
});

test('a file that is no database, or a server that is not there, stops serve without showing the password', async () => {
  const notes = await project({ store: 'notes.txt' }, { files: { 'notes.txt': 'Not a database. '.repeat(100) } });
  expect(await notes.cli(['serve'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/notes.txt cannot be used: file is not a database/),
  });
  const away = await (
    await project({ store: `postgres://me:hunter2@127.0.0.1:${await freePort()}/db` })
  ).cli(['serve']);
  expect(away).toMatchObject({ code: 1, stderr: expect.stringContaining('ECONNREFUSED') });
  expect(away.stderr).not.toContain('hunter2');
});

test('a second server on one SQLite file is refused with the reason', async () => {
  const first = await embedTaskward();
  expect(await first.project.cli(['serve', '--port', '0'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('another Taskward process'),
  });
});

describeStores('an outage', (store) => {
  async function setUp() {
    const shop = await startShop();
    const { home, fail } = await projectWithOutages(helpDesk(shop), store);
    const taskward = await embedTaskward(home);
    return {
      shop,
      taskward,
      fail,
      task: await taskward.open('free', { order_id: 'A1' }),
      health: async () => (await taskward.get('/healthz')).status,
    };
  }

  test('refuses calls with 503 and sends none, turns /healthz red, and ends by itself', async () => {
    const { shop, taskward, task, fail, health } = await setUp();
    const mend = fail();
    expect((await task.call('shop_refund', refund, { tool_call_id: 'c1' })).body).toMatchObject({
      status: 503,
      code: 'store_unavailable',
    });
    expect([await health(), (await taskward.get('/livez')).status, shop.calls]).toEqual([503, 200, []]);
    mend();
    await expect.poll(health).toBe(200);
    expect((await task.call('shop_refund', refund, { tool_call_id: 'c1' })).body.status).toBe('success');
    expect((await taskward.get(`/audit/${task.id}`)).body).toMatchObject({ verified: true, events: { length: 3 } });
  });

  test('keeps the result of a write that was under way, and records it afterwards', async () => {
    const { shop, task, fail, health } = await setUp();
    const release = shop.hold('refund');
    const answer = task.call('shop_refund', refund, { tool_call_id: 'c1' });
    await expect.poll(() => shop.calls).toHaveLength(1);
    const mend = fail();
    release();
    expect((await answer).status).toBe(503);
    mend();
    await expect.poll(health).toBe(200);
    expect((await task.call('shop_refund', refund, { tool_call_id: 'c1' })).body).toMatchObject({
      status: 'success',
      content: refund,
    });
    expect(shop.calls).toHaveLength(1);
  });
});

describe.skipIf(!inject('postgres'))('PostgreSQL', () => {
  test.each(['call.started', 'call.finished'])(
    'a lost acknowledgement of %s is settled by reading back',
    async (type) => {
      const [shop, relay] = [await startShop(), await startRelay(await createDatabase(inject('postgres')))];
      const task = await (await embedTaskward(helpDesk(shop), { store: relay.url })).open('free', { order_id: 'A1' });
      relay.loseAnswerTo = type;
      expect((await task.call('shop_refund', refund)).body.status).toBe('success');
      expect(relay.loseAnswerTo).toBeUndefined();
      expect([shop.calls.length, (await task.events()).length]).toEqual([1, 3]);
    },
  );

  test('gateways that start together migrate once, and then agree on every task', async () => {
    const shop = await startShop();
    const home = await project(helpDesk(shop, { tools: { shop_note: { rate: '10/h' } } }), { store: 'postgres' });
    const [one, two] = await Promise.all([embedTaskward(home), embedTaskward(home)]);
    const [contended, calm] = [await one.open('free'), await one.open('free')];

    const answers = await Promise.all(
      Array.from({ length: 40 }, (_, n) =>
        (n % 2 ? one : two).task(n < 32 ? contended.id : calm.id).call('shop_note', { n }),
      ),
    );
    expect(answers.filter(({ status }) => status === 200)).toHaveLength(18);
    expect(shop.calls).toHaveLength(18);

    await two.delete(`/state/${calm.id}`);
    expect((await calm.read()).status).toBe('closed');
    expect((await one.get('/audit/verify')).body).toMatchObject({ journals: 2, damaged: [] });
  });
});
