import { expect, test } from 'vitest';
import { BOSS, HELPDESK, helpDesk, RIVAL, startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward, movableClock } from '../../support/taskward.ts';

const large = { order_id: 'A1', amount: 300 };
const rules = [
  {
    name: 'large',
    tools: ['shop_refund'],
    approve_if: 'args.amount > 200.0',
    message: 'Large refunds need a supervisor.',
  },
  {
    name: 'cap',
    tools: ['shop_refund'],
    require: 'args.amount + sum(subject_writes.map(c, c.args.amount)) <= 450.0',
    message: 'The cap is 450.',
  },
];

describeStores('approvals', (store) => {
  async function setUp(config = { free: { rules } }) {
    const [shop, clock] = [await startShop(), movableClock()];
    const taskward = await embedTaskward(helpDesk(shop, config), { store, clock });
    const desk = taskward.as(HELPDESK);
    const task = await desk.open('free', { order_id: 'A1' }, { timeout_seconds: 600 });
    const { status, body } = await task.call('shop_refund', large, { tool_call_id: 'c1' });
    expect([status, body.status, shop.calls]).toEqual([202, 'pending', []]);
    const decide = (decision, { secret = BOSS, via = taskward, ...rest } = {}) =>
      via.as(secret).post(`/approvals/${body.approval_id}`, { decision, ...rest });
    return { shop, clock, taskward, desk, task, approval: body.approval_id, decide };
  }

  test('one outlives a restart, Taskward sends the call itself, and the journal names who decided', async () => {
    const { shop, taskward, task, approval, decide } = await setUp();
    await taskward.close();
    const via = await embedTaskward(taskward.project);
    expect((await via.as(BOSS).get(`/approvals?state_id=${task.id}`)).body.approvals).toMatchObject([
      { id: approval, kind: 'rule', tool: 'shop_refund', args: large, reasons: [{ rule: 'large' }] },
    ]);
    expect((await decide('approve', { via, reason: 'Checked.' })).body.result).toMatchObject({ status: 'success' });
    expect(shop.received('refund')).toEqual([large]);
    expect((await via.as(task.token).get('/calls/c1')).body).toMatchObject({ status: 'success', content: large });
    expect((await via.task(task.id).events()).slice(2)).toMatchObject([
      { type: 'approval.decided', actor: 'key:boss', data: { decision: 'approve', reason: 'Checked.' } },
      { type: 'call.started', actor: 'key:helpdesk', data: { approval_id: approval } },
      { type: 'call.finished' },
    ]);
  });

  test('the same call while it is pending gives the same approval, under any id, and all get the one result', async () => {
    const { shop, task, approval, decide } = await setUp();
    const repeats = [{ tool_call_id: 'c1' }, { tool_call_id: 'c2' }, {}];
    for (const extra of repeats) expect((await task.call('shop_refund', large, extra)).body.approval_id).toBe(approval);
    expect((await task.call('shop_refund', { ...large, amount: 301 }, { tool_call_id: 'c1' })).status).toBe(409);
    await decide('approve');
    for (const extra of repeats.reverse())
      expect((await task.call('shop_refund', large, extra)).body).toMatchObject({
        status: 'success',
        tool_call_id: 'c1',
      });
    expect(shop.calls).toHaveLength(1);
  });

  test('it is used once', async () => {
    const { shop, task, clock, approval, decide } = await setUp({ free: { rules: rules.slice(0, 1) } });
    await decide('approve');
    clock.advance(61_000);
    const { body } = await task.call('shop_refund', large, { tool_call_id: 'c2' });
    expect(body.status).toBe('pending');
    expect(body.approval_id).not.toBe(approval);
    expect(shop.calls).toHaveLength(1);
  });

  test('people who decide at once make one decision and one call', async () => {
    const { shop, taskward, task, decide } = await setUp();
    const other = store === 'postgres' ? await embedTaskward(taskward.project) : taskward;
    const answers = await Promise.all([taskward, other, taskward, other].map((via) => decide('approve', { via })));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409]);
    expect([shop.calls.length, (await task.events('approval.decided')).length]).toEqual([1, 1]);
  });

  test('neither the caller, its token nor a stranger can decide it', async () => {
    const { shop, taskward, task, decide } = await setUp();
    const statuses = await Promise.all(
      [HELPDESK, task.token, RIVAL].map(async (secret) => (await decide('approve', { secret })).status),
    );
    expect([statuses, shop.calls]).toEqual([[403, 403, 404], []]);
    expect((await taskward.as(RIVAL).get('/approvals')).body.approvals).toEqual([]);
  });

  test('the rules are checked again on approval', async () => {
    const { shop, task, decide } = await setUp();
    await task.call('shop_refund', { ...large, amount: 200 });
    expect((await decide('approve')).body.refusal).toMatchObject({ code: 'rule_refused' });
    expect((await task.call('shop_refund', large, { tool_call_id: 'c1' })).body).toMatchObject({
      status: 403,
      detail: expect.stringContaining('The cap is 450.'),
    });
    expect(shop.calls).toHaveLength(1);
  });

  test('a rejection reaches the caller with its reason', async () => {
    const { shop, task, decide } = await setUp();
    await decide('reject', { reason: 'The parcel arrived.' });
    expect((await task.call('shop_refund', large)).body).toMatchObject({
      status: 403,
      detail: expect.stringContaining('The parcel arrived.'),
    });
    expect([(await decide('approve')).status, shop.calls]).toEqual([409, []]);
  });

  test("waiting does not use up the task's time, and ends when the approval expires", async () => {
    const { shop, task, clock, decide } = await setUp();
    clock.advance(23 * 3_600_000);
    expect(await task.read()).toMatchObject({ status: 'open', waiting: true });
    clock.advance(2 * 3_600_000);
    expect((await decide('approve')).body).toMatchObject({ status: 410, code: 'approval_expired' });
    expect([await task.read(), shop.calls]).toMatchObject([{ status: 'open', waiting: false }, []]);
    clock.advance(600_000);
    expect((await task.read()).status).toBe('expired');
  });

  test.each([
    ['a rollback', (desk, id) => desk.post(`/state/${id}/rollback`, { to: 'start' })],
    ['closing the task', (desk, id) => desk.delete(`/state/${id}`)],
  ])('%s voids it', async (_name, act) => {
    const { shop, desk, task, decide } = await setUp();
    await act(desk, task.id);
    expect([(await decide('approve')).status, shop.calls, (await desk.get('/approvals')).body.approvals]).toEqual([
      409,
      [],
      [],
    ]);
  });

  test('outside a task, a repeat with no id finds its approval and then its result', async () => {
    const { shop, taskward } = await setUp({ rules: rules.slice(0, 1) });
    const { approval_id } = (await taskward.call('shop_refund', large)).body;
    expect((await taskward.call('shop_refund', large)).body.approval_id).toBe(approval_id);
    await taskward.post(`/approvals/${approval_id}`, { decision: 'approve' });
    expect((await taskward.call('shop_refund', large)).body.status).toBe('success');
    expect(shop.calls).toHaveLength(1);
  });
});
