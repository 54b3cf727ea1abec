import { expect, test } from 'vitest';
import { say, SESSIONS } from '../../interfaces/api/mcp/serve.ts';
import { ASKABLE, connect, REVISIONS, startBehindGateway } from '../../interfaces/api/mcp/support.ts';
import { BOSS, HELPDESK, helpDesk, startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward, movableClock } from '../../support/taskward.ts';

const [ANN, BOB, RELAY, DESKTOP] = ['ann-secret', 'bob-secret', 'relay-secret', 'desktop-secret'];
const pay = (amount) => ({ order_id: 'A1', amount });
const tools = ['shop_refund'];
const large = { name: 'large', tools, approve_if: 'args.amount > 200' };
const cap = { name: 'cap', tools, require: 'args.amount <= 1000' };
const sure = { name: 'sure', tools, confirm_if: true, message: 'Refund this order?' };

async function setUp(rules, { store, ...rest } = {}) {
  const [shop, clock] = [await startShop(), movableClock()];
  const config = helpDesk(shop, { free: { rules }, ...rest });
  Object.assign(config.keys, {
    fay: { secret: ANN, role: 'finance' },
    bob: { secret: BOB, role: 'finance' },
    relay: { secret: RELAY, role: 'relay' },
    desktop: { secret: DESKTOP, role: 'desktop' },
  });
  Object.assign(config.roles, {
    finance: { oversee: ['free'] },
    relay: { oversee: ['free'], relay_decisions: true, task_types: ['free'], tools: ['*'] },
    desktop: { task_types: ['free'], tools: ['*'], auto_task: 'free' },
  });
  const taskward = await embedTaskward(config, { store, clock });
  const open = async (secret = HELPDESK) => {
    const task = await taskward.as(secret).open('free', { order_id: 'A1' });
    return { ...task, asModel: taskward.as(task.token).task(task.id) };
  };
  const approver =
    (id) =>
    (secret, extra, via = taskward) =>
      via.as(secret).post(`/approvals/${id}`, { decision: 'approve', ...extra });
  const hold = async (task, amount, extra) =>
    approver((await task.asModel.call('shop_refund', pay(amount), extra)).body.approval_id);
  return { shop, clock, taskward, open, hold, approver };
}

describeStores('deciding', (store) => {
  test('an edit is checked afresh, journalled, and told to every repeat of either call', async () => {
    const { shop, taskward, open, hold } = await setUp([large, cap], { store });
    const task = await open();
    const approve = await hold(task, 240, { tool_call_id: 'c1' });
    const refused = [];
    for (const args of [pay(5000), { amount: 'x' }, { ...pay(240), amont: 150 }])
      refused.push((await approve(BOSS, { args })).body);
    expect(refused).toMatchObject([
      { code: 'rule_refused' },
      { code: 'invalid_arguments' },
      { code: 'invalid_arguments', errors: [{ path: 'amont', message: expect.stringContaining('"amount"?') }] },
    ]);
    expect((await taskward.get('/approvals')).body.approvals).toMatchObject([{ args: pay(240), revision: 0 }]);

    expect((await approve(BOSS, { args: pay(150) })).body).toMatchObject({
      args: pay(150),
      requested_args: pay(240),
      result: { status: 'success' },
    });
    expect(await task.events('approval.edited')).toMatchObject([
      { actor: 'key:boss', data: { changed: ['amount'], args: pay(150) } },
    ]);
    await taskward.close();
    const restarted = await embedTaskward(taskward.project);
    const again = restarted.as(task.token).task(task.id);
    const told = { content: pay(150), edited_args: { amount: 150 }, note: expect.stringContaining('{"amount":150}') };
    expect((await again.call('shop_refund', pay(240))).body).toMatchObject(told);
    expect((await again.call('shop_refund', pay(240), { tool_call_id: 'c1' })).body).toMatchObject(told);
    const other = await restarted.as(HELPDESK).open('free', { order_id: 'A1' });
    for (const repeater of [again, other])
      for (const amount of [240, 150])
        expect((await repeater.call('shop_refund', pay(amount))).body).toMatchObject({
          code: 'repeated_call',
          answer: told,
        });
    expect(shop.received('refund')).toEqual([pay(150)]);
  });

  test('a quorum takes different people of the right role, and an edit starts it again', async () => {
    const { shop, taskward, open, hold } = await setUp([{ ...large, approvers: ['finance'], quorum: 2 }], { store });
    const task = await open();
    const approve = await hold(task, 900);
    expect((await approve(BOSS)).status).toBe(403);
    expect((await approve(ANN)).body).toMatchObject({ status: 'open', votes: [{ by: 'key:fay' }] });
    expect((await approve(ANN)).status).toBe(409);
    expect((await approve(BOB, { args: pay(150) })).body).toMatchObject({
      status: 'open',
      revision: 1,
      votes: [{ by: 'key:bob' }],
    });
    for (const amount of [900, 150]) expect((await task.asModel.call('shop_refund', pay(amount))).status).toBe(202);
    expect((await taskward.get('/approvals')).body.approvals).toHaveLength(1);
    expect((await approve(ANN, { revision: 0 })).status).toBe(409);
    expect(shop.calls).toEqual([]);

    const replica = store === 'postgres' ? await embedTaskward(taskward.project) : taskward;
    const racing = await Promise.all([approve(ANN, { revision: 1 }, replica), approve(ANN), approve(BOB)]);
    expect(racing.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
    expect(shop.received('refund')).toEqual([pay(150)]);
  });
});

test('an edit may add only what the contract has room for, at any depth', async () => {
  const line = { type: 'object', properties: { sku: {}, count: {} } };
  const properties = { lines: { items: line }, tags: { ...line, additionalProperties: true }, meta: {} };
  const offer = { tools: { order: { inputSchema: { type: 'object', properties }, run: () => say('Done.') } } };
  const { taskward } = await startBehindGateway(SESSIONS, offer, { rules: [{ approve_if: 'true' }] });
  const asked = { lines: [{ sku: 'a', colour: 'red' }], own: 1 };
  const { approval_id } = (await taskward.call('up_order', asked)).body;
  const approve = async (edit) =>
    (await taskward.post(`/approvals/${approval_id}`, { decision: 'approve', args: { ...asked, ...edit } })).body;
  expect((await approve({ lines: [{ sku: 'a', cuont: 2 }] })).errors).toMatchObject([{ path: 'lines.0.cuont' }]);
  const edit = { lines: [{ sku: 'a', colour: 'blue', count: 2 }], tags: { any: 1 }, meta: { any: 1 } };
  expect((await approve(edit)).result.status).toBe('success');
});

test('an edit that comes under a stricter rule has to meet that too', async () => {
  const huge = { name: 'huge', tools, approve_if: 'args.amount > 500', approvers: ['finance'] };
  const { shop, open, hold } = await setUp([large, huge]);
  const approve = await hold(await open(), 240);
  expect((await approve(BOSS, { args: pay(900) })).body).toMatchObject({
    status: 'open',
    reasons: [{ rule: 'large' }, { rule: 'huge' }],
  });
  expect(shop.calls).toEqual([]);
  await approve(ANN);
  expect(shop.received('refund')).toEqual([pay(900)]);
});

const busy = { name: 'busy', tools, approve_if: 'calls.exists(c, c.tool == "shop_note")' };

test('no vote counts for a rule that came to hold the call after it was cast', async () => {
  const twice = [large, busy].map((rule) => ({ ...rule, quorum: 2 }));
  const { shop, open, hold } = await setUp(twice);
  const task = await open();
  const approve = await hold(task, 240);
  await approve(ANN);
  await task.call('shop_note', {});
  const answers = [];
  for (const secret of [BOB, BOB, BOB, ANN]) answers.push((await approve(secret)).body);
  expect(answers).toMatchObject([{ status: 'open' }, { status: 'open' }, { status: 409 }, { status: 'decided' }]);
  expect(shop.received('refund')).toEqual([pay(240)]);
});

test('a user is asked again if there is more to confirm than they were shown', async () => {
  const { shop, open, hold } = await setUp([sure, { name: 'busy', tools, confirm_if: busy.approve_if }]);
  const task = await open();
  const confirm = await hold(task, 10);
  await task.call('shop_note', {});
  expect((await confirm(HELPDESK)).body).toMatchObject({ status: 'open', kind: 'confirmation' });
  await confirm(HELPDESK);
  expect(shop.received('refund')).toEqual([pay(10)]);
});

test('a write of unknown outcome is not sent again past a rule that nobody has been shown', async () => {
  const { shop, taskward, open, approver } = await setUp([busy]);
  const task = await open();
  shop.failWith = () => 500;
  const { approval_id } = (await task.call('shop_refund', pay(10))).body;
  shop.failWith = undefined;
  await task.call('shop_note', {});
  const resend = async () => (await approver(approval_id)(BOSS, { decision: 'resend' })).body;
  const shown = { status: 'open', kind: 'unknown_outcome', reasons: [{}, { rule: 'busy' }] };
  expect([await resend(), (await taskward.get('/approvals')).body.approvals]).toMatchObject([shown, [shown]]);
  expect((await resend()).result.status).toBe('success');
  expect(shop.received('refund')).toEqual([pay(10)]);
});

test('an edit cannot turn a call into one that was paid already', async () => {
  const { shop, open, approver } = await setUp([large]);
  const task = await open();
  await task.call('shop_refund', pay(150), { tool_call_id: 'c1' });
  const approve = approver((await task.call('shop_refund', pay(240), { tool_call_id: 'c2' })).body.approval_id);
  expect((await approve(BOSS, { args: pay(150) })).body.code).toBe('repeated_call');
  expect(shop.calls).toHaveLength(1);
});

test('an edited write of unknown outcome says so, and sending it again needs its quorum', async () => {
  const { shop, open, hold, approver } = await setUp([{ ...large, approvers: ['finance'], quorum: 2 }]);
  const task = await open();
  const approve = await hold(task, 900);
  shop.failWith = () => 500;
  await approve(ANN, { args: pay(800) });
  await approve(BOB);
  shop.failWith = undefined;
  const { code, detail, approval_id } = (await task.asModel.call('shop_refund', pay(900))).body;
  expect([code, detail]).toEqual(['outcome_unknown', expect.stringContaining('a person changed amount')]);
  const resend = async (secret) => (await approver(approval_id)(secret, { decision: 'resend' })).status;
  expect([await resend(BOSS), await resend(ANN), await resend(ANN), shop.calls]).toEqual([403, 200, 409, []]);
  await resend(BOB);
  expect(shop.received('refund')).toEqual([pay(800)]);
});

test('a retry that sends an edited, idempotent write again sends what was approved', async () => {
  const { shop, open, hold } = await setUp([large], { tools: { shop_refund: { idempotent: true } } });
  const task = await open();
  const approve = await hold(task, 240, { tool_call_id: 'c1' });
  shop.failWith = () => 500;
  expect((await approve(BOSS, { args: pay(150) })).body.refusal.outcome).toBe('unknown');
  shop.failWith = undefined;
  const retry = async () => (await task.asModel.call('shop_refund', pay(240), { tool_call_id: 'c1' })).body;
  const told = { status: 'success', edited_args: { amount: 150 } };
  expect([await retry(), await retry(), await retry()]).toMatchObject([{ outcome: 'unknown' }, told, told]);
  expect(shop.received('refund')).toEqual([pay(150)]);
});

test('arguments that a later edit replaced do not leave another task waiting on a decided approval', async () => {
  const { shop, open, hold } = await setUp([{ ...large, quorum: 2 }]);
  const task = await open();
  const decide = await hold(task, 900);
  await decide(ANN, { args: pay(150) });
  await task.asModel.call('shop_refund', pay(900));
  await decide(BOB, { args: pay(100) });
  await decide(ANN, { decision: 'reject' });
  expect((await (await open()).asModel.call('shop_refund', pay(150))).body.status).toBe('success');
  expect(shop.received('refund')).toEqual([pay(150)]);
});

test('outside a task, both the old and the new arguments lead to the edited call', async () => {
  const { shop, taskward, approver } = await setUp([], { rules: [large] });
  for (const [asked, retried] of [
    [240, 240],
    [250, 160],
  ]) {
    const { approval_id } = (await taskward.call('shop_refund', pay(asked))).body;
    await approver(approval_id)(taskward.gateway.access.operatorKey, { args: pay(asked - 90) });
    expect((await taskward.call('shop_refund', pay(retried))).body.edited_args).toEqual({ amount: asked - 90 });
  }
  expect(shop.received('refund')).toEqual([pay(150), pay(160)]);
});

test('a role that relays decisions names the people, who count once each however they are spelled', async () => {
  const { shop, open, hold } = await setUp([{ ...large, quorum: 3 }]);
  const task = await open(RELAY);
  const approve = await hold(task, 240);
  const statuses = [];
  for (const [secret, on_behalf_of] of [
    [BOSS, 'eve'],
    [RELAY, undefined],
    [RELAY, 'ann'],
    [RELAY, 'Bob'],
    [RELAY, ' bob'],
    [BOB, undefined],
    [RELAY, 'cy'],
    [RELAY, 'dee'],
  ])
    statuses.push((await approve(secret, { on_behalf_of })).status);
  expect(statuses).toEqual([403, 403, 403, 200, 409, 409, 200, 200]);
  expect(await task.events('approval.decided')).toMatchObject([{ actor: 'key:relay', data: { on_behalf_of: 'dee' } }]);
  expect(shop.calls).toHaveLength(1);
});

test("the opener's key confirms, an overseer then approves, and neither can do the other's part", async () => {
  const { shop, open, hold } = await setUp([sure, large]);
  const task = await open();
  const approve = await hold(task, 240);
  expect([(await approve(task.token)).status, (await approve(BOSS)).status]).toEqual([403, 403]);
  expect((await approve(HELPDESK)).body).toMatchObject({ status: 'open', kind: 'rule' });
  expect((await approve(HELPDESK)).status).toBe(403);
  expect((await approve(BOSS, { args: pay(150) })).body).toMatchObject({ status: 'open', kind: 'confirmation' });
  expect(shop.calls).toEqual([]);
  expect((await approve(HELPDESK)).body.result.status).toBe('success');
  expect(shop.received('refund')).toEqual([pay(150)]);
});

test.each(REVISIONS)('a user confirms in their own client on %s, and only by filling in the form', async (revision) => {
  const { shop, taskward, approver } = await setUp([sure, large]);
  const asked = [];
  let answer;
  const client = await connect(taskward, revision, {
    secret: DESKTOP,
    capabilities: ASKABLE,
    answers: { 'elicitation/create': (params) => (asked.push(params), answer) },
  });
  await client.listTools();
  const callAnswering = async (amount, given) => {
    answer = given;
    const { _meta, structuredContent } = await client.call('shop_refund', pay(amount));
    return { status: _meta['taskward/status'], id: _meta['taskward/approval_id'], structuredContent };
  };
  const yes = { action: 'accept', content: { confirm: true } };

  expect(await callAnswering(10, yes)).toMatchObject({ status: 'success', structuredContent: pay(10) });
  expect(asked).toMatchObject([
    {
      message: expect.stringMatching(/^Refund this order\?.*amount: 10$/s),
      requestedSchema: { required: ['confirm'] },
    },
  ]);
  expect((await callAnswering(20, { action: 'decline' })).status).toBe('refused');
  expect((await callAnswering(30, { action: 'accept', content: { confirm: false } })).status).toBe('refused');
  expect((await callAnswering(40, { action: 'cancel' })).status).toBe('pending');
  const unanswered = await callAnswering(50, { action: 'accept', content: {} });
  expect([unanswered.status, (await callAnswering(240, yes)).status]).toEqual(['pending', 'pending']);
  asked.length = 0;
  expect([(await callAnswering(240, yes)).status, asked]).toEqual(['pending', []]);

  const approve = approver(unanswered.id);
  expect([(await approve(DESKTOP)).status, (await approve(BOSS)).status]).toEqual([403, 200]);
  expect(shop.received('refund')).toEqual([pay(10), pay(50)]);
});

test('an answer that comes after a slow confirmation is kept for a retry, since the client may have timed out', async () => {
  const { shop, clock, taskward } = await setUp([], { rules: [sure] });
  const confirmSlowly = () => (clock.advance(7000), { action: 'accept', content: { confirm: true } });
  const client = await connect(taskward, SESSIONS, {
    capabilities: ASKABLE,
    answers: { 'elicitation/create': confirmSlowly },
  });
  const repeatOf = async () => (await client.call('shop_refund', pay(10)))._meta['taskward/repeat_of'];
  expect([await repeatOf(), await repeatOf()]).toEqual([undefined, expect.any(String)]);
  expect(shop.received('refund')).toHaveLength(1);

  await repeatOf();
  clock.advance(601_000);
  expect(await repeatOf()).toBeUndefined();
  expect(shop.received('refund')).toHaveLength(3);
});

test.each([
  [{ ...large, approvers: ['finnace'] }, 'Did you mean'],
  [{ ...large, approvers: ['support'] }, 'under oversee'],
  [{ ...sure, quorum: 2 }, 'has none'],
])('a rule that nobody could decide as it says is refused at load', async (rule, message) => {
  await expect(setUp([rule])).rejects.toThrow(message);
});
