import { expect, test } from 'vitest';
import { describeStores } from '../../../support/taskward.ts';
import { refund } from './desk.ts';
import { releasedProject } from './support.ts';

describeStores('a store that 0.1.0 wrote', (store) => {
  async function open() {
    const made = await releasedProject(store);
    return { ...made, api: await made.start() };
  }

  test('verifies, and still has its memory, its documents and its errors', async () => {
    const { api, ids, shop } = await open();
    expect((await api.get('/audit/verify')).body).toMatchObject({ journals: ids.journals, damaged: [] });
    expect((await api.get('/users/ann/memory')).text).toContain('M435');
    expect((await api.post('/knowledge/search', { query: 'lamp' })).text).toContain('within thirty days');
    const declined = await refund(api.task(ids.capped), 'ORD-1', 99, { tool_call_id: 'declined' });
    expect([declined.body.status, shop.calls]).toEqual(['error', []]);
  });

  test('has its past calls listed, and its tasks found by their subjects', async () => {
    const { api, ids } = await open();
    await expect.poll(async () => (await api.get('/calls')).body.indexing).toBeUndefined();
    const listed = async (query) => (await api.get(`/calls?${query}`)).body.calls;
    expect(await listed(`state_id=${ids.held}`)).toMatchObject([{ tool_call_id: 'held', outcome: 'held' }]);
    expect(await listed('subject=ord-3')).toMatchObject([{ audit_id: ids.doubted, outcome: 'unknown' }]);
    expect((await api.get('/state?subject=ORD-1&outcome=error')).body.tasks).toMatchObject([{ state_id: ids.capped }]);
  });

  test('has the rest of its cap, toward which another spelling and an erased write count, and an error does not', async () => {
    const { api, ids } = await open();
    const task = api.task(ids.capped);
    expect((await refund(task, 'ORD-1', 200)).status).toBe(200);
    expect((await refund(task, 'ORD-1', 51)).body.rule).toBe('cap');
    expect((await refund(task, 'ORD-1', 50)).status).toBe(200);
  });

  test('pays a held refund once when it is approved', async () => {
    const { api, ids, shop } = await open();
    expect((await api.decide(ids.approval, 'approve')).body.result.status).toBe('success');
    await api.decide(ids.approval, 'approve');
    expect((await refund(api.task(ids.held), 'ORD-2', 400, { tool_call_id: 'held' })).body.status).toBe('success');
    expect(shop.received('refund')).toEqual([{ order_id: 'ORD-2', amount: 400 }]);
  });

  test('leads a retry outside a task to the approval that it waits for, and then to its result', async () => {
    const { api, ids, shop } = await open();
    const retry = async () => (await api.call('shop_note', { text: 'Hello.' })).body;
    expect((await retry()).approval_id).toBe(ids.directApproval);
    await api.decide(ids.directApproval, 'approve');
    expect([(await retry()).status, shop.calls.length]).toEqual(['success', 1]);
  });

  test('holds back a write of unknown outcome, in a task or outside one, until a person settles it', async () => {
    const { api, ids, shop } = await open();
    const inTask = () => refund(api.task(ids.doubted), 'ORD-3', 230);
    const outside = () => api.call('shop_refund', { order_id: 'ORD-4', amount: 40 }, { user_id: 'ann' });
    const elsewhere = async () => refund(await api.open('desk', { order_id: 'ORD-3' }), 'ORD-3', 230);
    for (const send of [inTask, outside, elsewhere]) expect((await send()).body.code).toBe('outcome_unknown');
    expect(shop.calls).toEqual([]);

    for (const id of [ids.doubt, ids.directDoubt]) expect((await api.decide(id, 'did_not_happen')).status).toBe(200);
    expect([(await inTask()).status, (await outside()).status]).toEqual([200, 200]);
    expect((await refund(api.task(ids.doubted), 'ORD-3', 270)).status).toBe(200);
    expect(shop.received('refund')).toHaveLength(3);
  });

  test('finishes a waiting agent and a waiting workflow, and repeats nothing', async () => {
    const { api, ids, shop } = await open();
    const agent = await api.read({ run_id: ids.agentRun });
    await api.decide(agent.approvals[0].id, 'approve');
    expect((await api.until(agent, 'completed')).reply).toBe('Refunded.');
    const { path } = (await api.get(`/runs/${ids.agentRun}/graph`)).body;
    expect(path.join(' ')).toBe('__start__ model tools model __end__');
    const resumed = await api.post(`/runs/${ids.workflowRun}/resume`, { value: 'No.' });
    expect(resumed.body).toMatchObject({ status: 'completed', output: 'No.' });
    expect(shop.received('refund')).toEqual([{ order_id: 'ORD-5', amount: 350 }]);
    expect((await api.get('/audit/verify')).body.damaged).toEqual([]);
  });
});
