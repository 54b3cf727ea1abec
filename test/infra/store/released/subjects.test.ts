import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exactSubjectId } from '../../../../src/infra/store/subject-ids.ts';
import { describeStores, embedTaskward, project } from '../../../support/taskward.ts';
import { refund, SECRET } from './desk.ts';
import { releasedProject } from './support.ts';

const pay = async (api, order_id, amount) => {
  const { body } = await refund(await api.open('desk', { order_id }, { user_id: 'zoe' }), order_id, amount);
  return body.rule ?? body.code ?? body.status;
};

/** Uses up a subject's cap, of which exactly `left` must be left. */
async function expectLeft(api, order_id, left) {
  expect([await pay(api, order_id, left + 1), await pay(api, order_id, left)]).toEqual(['cap', 'success']);
}

describeStores('the subjects of a store that 0.1.0 wrote', (store) => {
  test('are merged across spellings, with the gaps that retention left, and retention goes on', async () => {
    const { start, clock, ids } = await releasedProject(store);
    const api = await start();
    await expectLeft(api, ' Ord-1', 250);
    await expectLeft(api, 'ord-7', 200);

    await api.delete(`/state/${ids.capped}`);
    clock.advance(31 * 86_400_000);
    await expect.poll(api.output).toContain('Retention removed');
    await api.close();
    await expectLeft(await start(), 'ORD-1', 190);
  });

  test('that only an erased user gave are found by their spelling, or by one in another case', async () => {
    const { start } = await releasedProject(store);
    const api = await start();
    const other = store === 'postgres' ? await start() : api;
    await expectLeft(api, 'ord-8', 220);

    expect(await pay(other, 'ORD-9X', 10)).toBe('success');
    expect(await pay(api, 'oRd-9x ', 201)).toBe('cap');
    await expectLeft(other, 'ORD-9X', 200);
  });

  test('hold their cap when tasks in many spellings find an erased write at once', async () => {
    const { start, shop } = await releasedProject(store);
    const apis = store === 'postgres' ? await Promise.all([start(), start()]) : [await start()];
    const spellings = ['ORD-8', 'ord-8', 'Ord-8', 'ORD-8 ', ' ord-8', 'oRD-8'];
    await Promise.all(spellings.map((id, index) => pay(apis[index % apis.length], id, 70 + index / 10)));
    expect(shop.received('refund')).toHaveLength(3);
  });

  test('still show that a claim was removed', async () => {
    const { start, home } = await releasedProject(store);
    await home.sql(`delete from claims where name = '${exactSubjectId('order_id', 'ORD-1')}' and version = 1`);
    expect(await pay(await start(), 'ord-1', 1)).toBe('journal_damaged');
  });

  test.each(['before', 'after'])('come back from a backup made %s the upgrade', async (when) => {
    const { start, home, config, clock } = await releasedProject(store);
    if (when === 'after') await (await start()).close();
    // The store of 0.1.0 on SQLite is also what that version's backups look like.
    const file = when === 'before' && store === 'sqlite' ? home.location : join(home.dir, 'backup.db');
    if (file !== home.location) expect(await home.cli(['store', 'backup', file])).toMatchObject({ code: 0 });

    const { flow: _flow, ...task_types } = config.task_types;
    const copy = await project({ ...config, task_types }, { store, env: { TASKWARD_SECRET: SECRET } });
    expect(await copy.cli(['store', 'restore', file])).toMatchObject({ code: 0 });
    const api = await embedTaskward(copy, { clock });
    await expectLeft(api, 'ord-1', 250);
    await expectLeft(api, 'ORD-8', 220);
  });
});
