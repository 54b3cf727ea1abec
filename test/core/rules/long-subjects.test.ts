import { describe, expect, inject, test } from 'vitest';
import { helpDesk, startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward, movableClock } from '../../support/taskward.ts';
import { cap, ORDER, refund, startWith } from './support.ts';

const DAY = 86_400_000;

/** Opens a task through one gateway, refunds through another, and closes the task. Returns the refund's status. */
async function refundOnce(gateway, amount, writer = gateway) {
  const { id } = await gateway.open('free', ORDER);
  const { status } = await writer.task(id).call('shop_refund', refund(amount), { tool_call_id: 'refund' });
  await gateway.delete(`/state/${id}`);
  return status;
}

/** Refunds 40 in as many writes. */
async function makeLong(gateway) {
  const task = await gateway.open('free', ORDER);
  for (let index = 0; index < 40; index++) await task.call('shop_refund', refund(1), { tool_call_id: `c${index}` });
  await gateway.delete(`/state/${task.id}`);
  return task;
}

const editWrites = ({ project }, { id }) =>
  project.sql(`update events set payload = replace(payload, '"amount":1', '"amount":0') where journal_id = '${id}'`);

describeStores('a subject with many writes', (store) => {
  test('keeps its cap when they are edited in the store, and the edit shows to whoever reads them', async () => {
    const { taskward } = await startWith([cap(50)], {}, { store });
    const first = await makeLong(taskward);
    await editWrites(taskward, first);
    expect([await refundOnce(taskward, 11), await refundOnce(taskward, 10)]).toEqual([403, 200]);
    expect((await taskward.get('/audit/verify')).body.damaged).toHaveLength(1);

    await taskward.close();
    const task = await (await embedTaskward(taskward.project)).open('free', ORDER);
    expect((await task.call('shop_refund', refund(1))).body.code).toBe('journal_damaged');
  });
});

describe.skipIf(!inject('postgres'))('a subject with many writes on two replicas', () => {
  const store = 'postgres';

  test('counts each write once when they overtake each other, and its history is not read again', async () => {
    const { taskward, shop } = await startWith([cap(100)], {}, { store });
    const gateways = [taskward, await embedTaskward(taskward.project)];
    const first = await makeLong(taskward);
    expect(await refundOnce(gateways[1], 4)).toBe(200);
    // A replica that read these again would refuse.
    await editWrites(taskward, first);

    for (const turn of [0, 1, 2, 3])
      expect(await refundOnce(gateways[turn % 2], 4, gateways[1 - (turn % 2)])).toBe(200);
    const statuses = await Promise.all(Array.from({ length: 30 }, (_, turn) => refundOnce(gateways[turn % 2], 2)));
    expect(statuses.toSorted()).toEqual([...Array(20).fill(200), ...Array(10).fill(403)]);
    expect(shop.received('refund').length).toBe(65);
  });

  test('stops counting the writes that the other replica has removed', async () => {
    const clock = movableClock();
    const config = helpDesk(await startShop(), {
      retention: '30d',
      free: { rules: [cap(50)] },
      tools: { 'shop_*': { repeat: false } },
    });
    const taskward = await embedTaskward(config, { store });
    await makeLong(taskward);
    expect(await refundOnce(taskward, 50)).toBe(403);
    clock.advance(31 * DAY);
    const remover = await embedTaskward(taskward.project, { clock });
    await expect.poll(remover.output, { timeout: 5000 }).toContain('Retention removed');
    await remover.close();
    expect([await refundOnce(taskward, 50), await refundOnce(taskward, 1)]).toEqual([200, 403]);
  });
});
