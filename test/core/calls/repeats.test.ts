import { describe, expect, test } from 'vitest';
import { say } from '../../interfaces/api/mcp/serve.ts';
import { connect, connectByHand, messagesOf, REVISIONS, startBehindGateway } from '../../interfaces/api/mcp/support.ts';
import { projectWithOutages } from '../../support/outage.ts';
import { answerWith, BOSS, HELPDESK, helpDesk, RIVAL, startShop, toolError } from '../../support/shop.ts';
import { ADMIN, describeStores, embedTaskward, movableClock, startTaskward } from '../../support/taskward.ts';

const ORDER = { order_id: 'A1' };
const refund = (amount = 200, more) => ({ ...ORDER, amount, ...more });
const CAP = {
  name: 'cap',
  tools: ['shop_refund'],
  require: 'args.amount + sum(subject_writes.filter(c, c.status != "error").map(c, c.args.amount)) <= 500',
};
const LARGE = { name: 'large', tools: ['shop_refund'], approve_if: 'args.amount > 200' };

async function setUp(store, config = {}) {
  const [shop, clock] = [await startShop(), movableClock()];
  const taskward = await embedTaskward(helpDesk(shop, { free: { rules: [CAP, LARGE] }, ...config }), { store, clock });
  /** A second replica, where the store allows one. */
  const other = store === 'postgres' ? await embedTaskward(taskward.project, { clock }) : taskward;
  const open = (extra) => taskward.as(HELPDESK).open('free', ORDER, extra);
  const decide = (id, decision) => taskward.as(BOSS).post(`/approvals/${id}`, { decision });
  /** Makes a refund whose answer comes too late to count as received. */
  const slowly = async (call) => {
    shop.on.refund = (args) => (clock.advance(7000), answerWith(args));
    const { body } = await call();
    shop.on.refund = answerWith;
    return body;
  };
  return {
    shop,
    clock,
    taskward,
    other,
    open,
    task: await open(),
    decide,
    slowly,
    paid: () => shop.received('refund'),
  };
}

describeStores('a retry with no id', (store) => {
  test('joins the first call while that runs: in its task, in another on the subject, and outside any', async () => {
    const { shop, taskward, other, open, task, paid } = await setUp(store);
    const release = shop.hold('refund');
    const second = await open();
    const calls = [task.call('shop_refund', refund()), taskward.call('shop_refund', refund(5))];
    await expect.poll(paid).toHaveLength(2);
    const retries = [task.id, second.id].map((id) => other.task(id).call('shop_refund', refund()));
    retries.push(other.call('shop_refund', refund(5)));
    await new Promise((resolve) => setTimeout(resolve, 500));
    release();
    const [inTask, direct] = (await Promise.all(calls)).map(({ body }) => body.tool_call_id);
    expect((await Promise.all(retries)).map(({ body }) => body)).toMatchObject([
      { status: 'success', content: refund(), repeat_of: inTask },
      { status: 'success', content: refund(), repeat_of: inTask },
      { status: 'success', content: refund(5), repeat_of: direct },
    ]);
    expect(paid()).toHaveLength(2);
  });

  test('that races its first call outside a task sends one', async () => {
    const { shop, taskward, other, paid } = await setUp(store);
    shop.on.refund = (args) => new Promise((resolve) => setTimeout(resolve, 1500, answerWith(args)));
    const answers = await Promise.all(
      Array.from({ length: 10 }, (_, index) => (index % 2 ? other : taskward).call('shop_refund', refund())),
    );
    expect([new Set(answers.map(({ body }) => body.tool_call_id)).size, paid().length]).toEqual([1, 1]);
  });

  test.each(REVISIONS)('gets the result after the official client on %s has timed out', async (revision) => {
    const { shop, taskward, task, paid } = await setUp(store);
    for (const [secret, amount] of [
      [ADMIN, 1],
      [task.token, 2],
    ]) {
      const client = await connect(taskward, revision, { secret });
      const release = shop.hold('refund');
      await expect(client.call('shop_refund', refund(amount), { timeout: 700 })).rejects.toThrow(/timed out/i);
      await client.listTools();
      release();
      await taskward.gateway.calls.dispatcher.idle();
      const retried = await client.call('shop_refund', refund(amount));
      expect(retried).toMatchObject({
        structuredContent: refund(amount),
        _meta: { 'taskward/repeat_of': expect.any(String) },
      });
      expect(retried.content.at(-1).text).toContain('Nothing was sent again');
    }
    expect([paid().length, (await taskward.get('/approvals')).body.approvals]).toEqual([2, []]);
  });

  test('gets the result after a hang-up over REST, and after a cancellation that crossed the answer', async () => {
    const { shop, taskward, other, paid } = await setUp(store);
    const [release, hangUp] = [shop.hold('refund'), new AbortController()];
    const headers = { authorization: `Bearer ${ADMIN}`, 'content-type': 'application/json' };
    const body = JSON.stringify({ tool_name: 'shop_refund', arguments: refund() });
    fetch(`${taskward.url}/mcp/call`, { method: 'POST', headers, body, signal: hangUp.signal }).catch(() => {});
    await expect.poll(paid).toHaveLength(1);
    hangUp.abort();
    await taskward.get('/healthz');
    release();
    await taskward.gateway.calls.dispatcher.idle();
    expect((await other.call('shop_refund', refund())).body.repeat_of).toBeDefined();

    const client = await connectByHand(taskward, '2025-11-25');
    await messagesOf(client.send(7, 'tools/call', { name: 'shop_refund', arguments: refund(1) }));
    await client.send(undefined, 'notifications/cancelled', { requestId: 7 });
    expect((await taskward.call('shop_refund', refund(1))).body.repeat_of).toBeDefined();
    expect(paid()).toHaveLength(2);
  });

  test('is handed a slow answer once, across a restart, and is then refused with that answer', async () => {
    const { clock, taskward, task, slowly, paid } = await setUp(store);
    const first = await slowly(() => task.call('shop_refund', refund()));
    await taskward.close();
    const again = (await embedTaskward(taskward.project, { clock })).task(task.id);
    expect((await again.call('shop_refund', refund())).body).toMatchObject({ ...first, repeat_of: first.tool_call_id });
    expect((await again.call('shop_refund', refund())).body).toMatchObject({
      status: 429,
      code: 'repeated_call',
      outcome: 'done',
      answer: first,
      hint: expect.stringContaining('task_repeat'),
    });
    expect(paid()).toHaveLength(1);
  });

  test('is refused, and not handed a lost answer, after another write in the task', async () => {
    const { task, slowly } = await setUp(store);
    await slowly(() => task.call('shop_refund', refund()));
    await task.call('shop_note', {});
    expect((await task.call('shop_refund', refund())).body.code).toBe('repeated_call');
  });

  test('outside a task is sent once its answer has arrived, after ten minutes, and for another key or user', async () => {
    const { clock, taskward, other, slowly, paid } = await setUp(store, {
      keys: { helpdesk: { secret: HELPDESK, role: 'admin' } },
    });
    const call = (via = taskward, user_id = 'ann') => via.call('shop_refund', refund(), { user_id });
    const repeatOf = async (...args) => (await call(...args)).body.repeat_of;
    const first = await slowly(call);
    expect([await repeatOf(taskward, 'bob'), await repeatOf(taskward.as(HELPDESK))]).toEqual([undefined, undefined]);
    expect([await repeatOf(other), await repeatOf(), await repeatOf(other)]).toEqual([
      first.tool_call_id,
      undefined,
      undefined,
    ]);
    await slowly(call);
    clock.advance(601_000);
    expect([await repeatOf(), paid().length]).toEqual([undefined, 7]);
  });

  test("in the user's other task on the subject passes the cap that its first call filled, for 24 hours", async () => {
    const { clock, taskward, open, task, slowly, paid } = await setUp(store, { free: { rules: [CAP] } });
    const first = await slowly(() => task.call('shop_refund', refund(300)));
    const second = await open();
    const { body } = await second.call('shop_refund', refund(300));
    expect(body).toMatchObject({ status: 'success', repeat_of: first.tool_call_id, audit_id: second.id });
    expect((await taskward.as(second.token).get(`/calls/${body.tool_call_id}`)).body).toEqual(body);
    expect((await (await open()).call('shop_refund', refund(300))).body.code).toBe('repeated_call');
    expect((await (await open({ user_id: 'bob' })).call('shop_refund', refund(300))).body.rule).toBe('cap');
    clock.advance(25 * 3_600_000);
    expect((await (await open()).call('shop_refund', refund(300))).body.rule).toBe('cap');
    expect(paid()).toHaveLength(1);
  });

  test('is not shown the answer of another task if its own may not make the call', async () => {
    const { taskward, task, slowly } = await setUp(store);
    await slowly(() => task.call('shop_refund', refund()));
    const { body } = await (await taskward.as(HELPDESK).open('returns', ORDER)).call('shop_refund', refund());
    expect([body.code, body.answer, body.outcome]).toEqual(['tool_outside_intent', undefined, 'not_sent']);
  });

  test('is told that its write ran when the store fails under it, and pays nothing more', async () => {
    const shop = await startShop();
    const { home, fail } = await projectWithOutages(helpDesk(shop), store);
    const taskward = await embedTaskward(home);
    const client = await connect(taskward, REVISIONS[0]);
    const release = shop.hold('refund');
    const answer = client.call('shop_refund', refund());
    await expect.poll(() => shop.calls).toHaveLength(1);
    const mend = fail();
    release();
    const problem = (await answer)._meta['taskward/problem'];
    expect(problem).toMatchObject({ status: 503, outcome: 'done', detail: expect.stringContaining('ran') });
    mend();
    await expect.poll(async () => (await taskward.get('/healthz')).status).toBe(200);
    expect((await taskward.call('shop_refund', refund())).body).toMatchObject({
      content: refund(),
      repeat_of: problem.tool_call_id,
    });
    expect(shop.calls).toHaveLength(1);
  });

  test('gets an answer that was stored just before a crash', async () => {
    const shop = await startShop();
    const first = await startTaskward(helpDesk(shop), { store });
    const { body } = await first.call('shop_refund', refund());
    await first.kill();
    // This row is what a process leaves if it dies between storing an answer and giving it.
    await first.project.sql(`insert into unsettled values ('${body.audit_id}', 1, 'a process that died', null)`);
    const second = await startTaskward(first.project);
    expect((await second.call('shop_refund', refund())).body.repeat_of).toBe(body.tool_call_id);
    expect(shop.calls).toHaveLength(1);
  });
});

describeStores('a held write', (store) => {
  test("is one approval for all the user's tasks on the subject, and its result goes to a retry under any id", async () => {
    const { clock, taskward, other, open, task, decide, paid } = await setUp(store);
    const model = taskward.as(task.token).task(task.id);
    const { approval_id } = (await model.call('shop_refund', refund(240), { tool_call_id: 'c1' })).body;
    const second = other.task((await open()).id);
    expect((await second.call('shop_refund', refund(240))).body).toMatchObject({ status: 'pending', approval_id });
    await decide(approval_id, 'approve');
    clock.advance(61_000);
    for (let tries = 0; tries < 2; tries++)
      expect((await model.call('shop_refund', refund(240), { tool_call_id: 'c2' })).body).toMatchObject({
        status: 'success',
        repeat_of: 'c1',
      });
    expect((await second.call('shop_refund', refund(240))).body.answer.content).toEqual(refund(240));
    expect([paid().length, (await taskward.get('/approvals')).body.approvals]).toEqual([1, []]);
  });

  test('stays rejected for the rest of its task, and for a task that waited on it', async () => {
    const { taskward, open, task, decide } = await setUp(store);
    const [waiting, later] = [await open(), await open()];
    const { approval_id } = (await task.call('shop_refund', refund(240))).body;
    await waiting.call('shop_refund', refund(240));
    await decide(approval_id, 'reject');
    for (const [where, extra] of [[task], [task], [task, { tool_call_id: 'new' }], [waiting], [waiting]])
      expect((await where.call('shop_refund', refund(240), extra)).body).toMatchObject({
        code: 'approval_rejected',
        outcome: 'not_sent',
      });
    expect((await taskward.get('/approvals')).body.approvals).toEqual([]);
    expect((await later.call('shop_refund', refund(240))).status).toBe(202);
  });

  test('is not sent on approval if another task has made it meanwhile', async () => {
    const { open, task, decide, paid } = await setUp(store);
    const held = (await task.call('shop_refund', refund(240))).body;
    const meant = (await (await open()).call('shop_refund', refund(240), { tool_call_id: 'c1' })).body;
    await decide(meant.approval_id, 'approve');
    expect((await decide(held.approval_id, 'approve')).body.refusal.code).toBe('repeated_call');
    expect(paid()).toHaveLength(1);
  });

  test('keeps its approval open when its HTTP server is down', async () => {
    const { shop, taskward, task, decide, paid } = await setUp(store);
    const { approval_id } = (await task.call('shop_refund', refund(240))).body;
    shop.stop();
    await taskward.get('/healthz');
    expect((await decide(approval_id, 'approve')).status).toBe(503);
    expect((await task.call('shop_refund', refund(240))).body).toMatchObject({ status: 'pending', approval_id });
    await shop.start();
    await expect.poll(async () => (await decide(approval_id, 'approve')).status).toBe(200);
    expect([(await task.call('shop_refund', refund(240))).body.status, paid().length]).toEqual(['success', 1]);
  });

  test('tells its approver what happened when its user is erased meanwhile', async () => {
    const { shop, taskward, task, decide, paid } = await setUp(store);
    const { approval_id } = (await task.call('shop_refund', refund(300))).body;
    const release = shop.hold('refund');
    const deciding = decide(approval_id, 'approve');
    await expect.poll(paid).toHaveLength(1);
    const erasing = taskward.delete('/users/ann');
    await expect.poll(async () => (await task.read()).status).toBe('closed');
    release();
    expect([(await deciding).body.result.status, (await erasing).status]).toEqual(['success', 200]);
  });
});

describeStores('an error that may have come after the effect', (store) => {
  async function withErrors() {
    const made = await setUp(store);
    made.shop.on.refund = () => toolError('The mailer is down.');
    return { ...made, first: (await made.task.call('shop_refund', refund())).body };
  }

  test('is shown as it is, is not sent again, and counts towards a cap, even after an erasure', async () => {
    const { taskward, open, task, first, paid } = await withErrors();
    expect(first).toMatchObject({ status: 'error', outcome: 'unknown', content: [{ text: 'The mailer is down.' }] });
    for (let tries = 0; tries < 9; tries++)
      expect((await task.call('shop_refund', refund())).body).toMatchObject({ status: 429, outcome: 'unknown' });
    await task.call('shop_refund', refund(199));
    expect((await taskward.get('/approvals')).body.approvals).toEqual([]);
    expect((await taskward.delete('/users/ann')).status).toBe(200);
    expect((await (await open({ user_id: 'bob' })).call('shop_refund', refund())).body.rule).toBe('cap');
    expect(paid()).toEqual([refund(), refund(199)]);
  });

  test('stops counting once an overseer says that it did not happen', async () => {
    const { shop, taskward, open, task, first, paid } = await withErrors();
    const settle = (secret) =>
      taskward
        .as(secret)
        .post(`/calls/${first.tool_call_id}/outcome`, { state_id: task.id, outcome: 'did_not_happen' });
    const statuses = [];
    for (const secret of [task.token, HELPDESK, BOSS, BOSS]) statuses.push((await settle(secret)).status);
    expect(statuses).toEqual([403, 403, 200, 409]);
    shop.on.refund = answerWith;
    expect((await task.call('shop_refund', refund())).body.status).toBe('success');
    expect((await (await open()).call('shop_refund', refund(199))).body.status).toBe('success');
    expect(paid()).toHaveLength(3);
  });

  test('is repeated only when a person approves', async () => {
    const { shop, task, first, decide, paid } = await withErrors();
    shop.on.refund = answerWith;
    const repeat = async () => (await task.call('task_repeat', { tool_call_id: first.tool_call_id })).body;
    const held = await repeat();
    expect([held.status, (await repeat()).approval_id, paid().length]).toEqual(['pending', held.approval_id, 1]);
    await decide(held.approval_id, 'approve');
    expect([(await repeat()).status, (await repeat()).status, paid().length]).toEqual(['success', 'success', 2]);
  });
});

describe('a write that is meant twice', () => {
  test('is sent under a new id from a key, but not from a task token', async () => {
    const { taskward, task, paid } = await setUp('sqlite');
    for (const tool_call_id of ['c1', 'c2']) await task.call('shop_refund', refund(5), { tool_call_id });
    const model = taskward.as(task.token).task(task.id);
    expect((await model.call('shop_refund', refund(5), { tool_call_id: 'c3' })).body.repeat_of).toBe('c2');
    expect(paid()).toHaveLength(2);
  });

  test.each(REVISIONS)('lets a client on %s check out A, B and A, and gives fresh results', async (revision) => {
    const { shop, taskward, task } = await setUp('sqlite');
    shop.on.note = (args) => answerWith({ ...args, step: shop.calls.length });
    const client = await connect(taskward, revision, { secret: task.token });
    const steps = [];
    for (const branch of ['A', 'B', 'A', 'B', 'A', 'A']) {
      let result = await client.call('shop_note', { branch });
      const [, tool_call_id] = /tool_call_id "(.+?)"/.exec(result.content[0].text) ?? [];
      if (result.isError) result = await client.call('task_repeat', { tool_call_id });
      steps.push(result.structuredContent.branch + result.structuredContent.step);
    }
    expect(steps).toEqual(['A1', 'B2', 'A3', 'B4', 'A5', 'A6']);
  });

  test('goes through every check with task_repeat, once for each id, also from another task', async () => {
    const { open, task, paid } = await setUp('sqlite');
    await task.call('shop_refund', refund(), { tool_call_id: 'c1' });
    const second = await open();
    await second.call('shop_lookup', ORDER, { tool_call_id: 'c1' });
    const { tool_call_id } = (await second.call('shop_refund', refund())).body;
    const repeat = async (id) => (await second.call('task_repeat', { tool_call_id: id })).body;
    const repeated = await repeat(tool_call_id);
    expect(await repeat(tool_call_id)).toMatchObject({ status: 'success', repeat_of: repeated.tool_call_id });
    expect((await repeat(repeated.tool_call_id)).rule).toBe('cap');
    expect([(await repeat('c1')).code, (await repeat('nothing')).code]).toEqual([
      'invalid_arguments',
      'invalid_arguments',
    ]);
    expect(paid()).toHaveLength(2);
  });

  test('follows an explicit repeat setting, and a read is counted anew after a write', async () => {
    const { task } = await setUp('sqlite', { tools: { shop_note: { repeat: '2/60s' } } });
    const statuses = [];
    for (const name of 'lookup lookup lookup lookup note lookup note note'.split(' '))
      statuses.push((await task.call(`shop_${name}`, ORDER)).status);
    expect(statuses).toEqual([200, 200, 200, 429, 200, 200, 200, 429]);
  });
});

describe('identity', () => {
  test('makes a reworded write the same, also for calls from before it was set', async () => {
    const { shop, taskward, task, paid } = await setUp('sqlite');
    await task.call('shop_refund', refund(5, { reason: 'Late.' }));
    await taskward.close();
    taskward.project.configure(helpDesk(shop, { tools: { shop_refund: { identity: ['order_id', 'amount'] } } }));
    const again = (await embedTaskward(taskward.project)).task(task.id);
    expect((await again.call('shop_refund', refund(5, { reason: 'It was late.' }))).status).toBe(429);
    expect((await again.call('shop_refund', refund(6, { reason: 'Late.' }))).status).toBe(200);
    expect(paid()).toHaveLength(2);
  });

  test('with a misspelt argument does not make different writes the same, and is reported', async () => {
    const { taskward, task } = await setUp('sqlite', { tools: { shop_refund: { identity: ['order_id', 'amout'] } } });
    for (const amount of [1, 2]) expect((await task.call('shop_refund', refund(amount))).status).toBe(200);
    expect(taskward.output()).toMatch(/no argument .*amout.*amount/);
  });
});

test.each([
  ['closed', (desk, id) => desk.delete(`/state/${id}`), 410],
  ['rolled back', (desk, id) => desk.post(`/state/${id}/rollback`, { to: 'start' }), 409],
])('a write that waits in a queue is not sent once its task is %s', async (_name, end, status) => {
  const { shop, taskward, task } = await setUp('sqlite', { server: { concurrency: 1 } });
  const release = shop.hold('note');
  void taskward.call('shop_note');
  await expect.poll(() => shop.calls).toHaveLength(1);
  const queued = task.call('shop_refund', refund());
  await expect.poll(() => task.events('call.started')).toHaveLength(1);
  await end(taskward, task.id);
  release();
  expect([(await queued).body, shop.calls.length]).toMatchObject([{ status, outcome: 'not_sent' }, 1]);
});

describe('a retry that cannot be sent', () => {
  test('is told what came of its first call when its task has closed', async () => {
    const { shop, taskward, task } = await setUp('sqlite');
    await task.call('shop_refund', refund(1));
    shop.failWith = () => 500;
    await task.call('shop_refund', refund(2));
    await taskward.delete(`/state/${task.id}`);
    const answers = await Promise.all([1, 2, 3].map((amount) => task.call('shop_refund', refund(amount))));
    expect(answers.map(({ body }) => body)).toMatchObject([
      { status: 410, outcome: 'done', answer: { content: refund(1) } },
      { status: 410, outcome: 'unknown' },
      { status: 410, outcome: 'not_sent' },
    ]);
  });

  test("gets the result of another task's approval that it waited on, after its own task has ended", async () => {
    const { taskward, open, task, decide } = await setUp('sqlite');
    const { approval_id } = (await task.call('shop_refund', refund(240))).body;
    const second = await open();
    await second.call('shop_refund', refund(240));
    await taskward.delete(`/state/${second.id}`);
    await decide(approval_id, 'approve');
    expect((await second.call('shop_refund', refund(240))).body).toMatchObject({
      status: 'success',
      content: refund(240),
    });
  });

  test('holds the earlier answer under an explicit repeat setting too', async () => {
    const { task } = await setUp('sqlite', { tools: { shop_refund: { repeat: '1/60s' } } });
    await task.call('shop_refund', refund());
    expect((await task.call('shop_refund', refund())).body).toMatchObject({
      status: 429,
      outcome: 'done',
      answer: { content: refund() },
    });
  });

  test('is not told that nothing ran when only a second sending was rejected', async () => {
    const { shop, task, decide } = await setUp('sqlite');
    shop.on.refund = () => toolError('The mailer is down.');
    const { tool_call_id } = (await task.call('shop_refund', refund())).body;
    await decide((await task.call('task_repeat', { tool_call_id })).body.approval_id, 'reject');
    expect((await task.call('task_repeat', { tool_call_id })).body.detail).toContain('second sending');
    expect((await task.call('shop_refund', refund())).body).toMatchObject({
      outcome: 'unknown',
      repeat_of: tool_call_id,
    });
  });
});

describe('task_repeat', () => {
  test('uses an id once across the tasks on a subject, and does not invite a further repeat', async () => {
    const { open, task, paid } = await setUp('sqlite');
    const { tool_call_id } = (await task.call('shop_refund', refund(5))).body;
    await task.call('task_repeat', { tool_call_id });
    expect((await task.call('task_repeat', { tool_call_id })).body.note).not.toContain('task_repeat');
    expect((await (await open()).call('task_repeat', { tool_call_id })).body.code).toBe('repeated_call');
    expect(paid()).toHaveLength(2);
  });

  test("does not take a guessed id of another key's write", async () => {
    const { taskward, task } = await setUp('sqlite');
    await task.call('shop_refund', refund(5, { reason: 'Private.' }), { tool_call_id: 'refund-1' });
    const rival = await taskward.as(RIVAL).open('returns', ORDER);
    expect((await rival.call('task_repeat', { tool_call_id: 'refund-1' })).body.code).toBe('invalid_arguments');
    expect(JSON.stringify(await rival.events())).not.toContain('Private.');
  });

  test('that was held hands over an error that changed nothing', async () => {
    const { shop, task, decide } = await setUp('sqlite', { tools: { shop_refund: { errors: 'no_effect' } } });
    const first = (await task.call('shop_refund', refund(240))).body;
    await decide(first.approval_id, 'approve');
    await task.call('shop_refund', refund(240));
    const repeat = async () => (await task.call('task_repeat', { tool_call_id: first.tool_call_id })).body;
    shop.on.refund = () => toolError('The card has expired.');
    await decide((await repeat()).approval_id, 'approve');
    expect(await repeat()).toMatchObject({ status: 'error', outcome: 'no_effect' });
  });
});

test('outside a task, a result that was read with GET is not given to a later call', async () => {
  const { taskward } = await setUp('sqlite', { rules: [LARGE] });
  const held = (await taskward.call('shop_refund', refund(240))).body;
  await taskward.post(`/approvals/${held.approval_id}`, { decision: 'approve' });
  expect((await taskward.get(`/calls/${held.tool_call_id}`)).body.status).toBe('success');
  expect((await taskward.call('shop_refund', refund(240))).body.status).toBe('pending');
});

test('a client that shows only structured content is told there that an answer is not fresh', async () => {
  const { shop, clock, taskward } = await setUp('sqlite');
  shop.on.note = (args) => (clock.advance(5000), answerWith(args));
  const client = await connect(taskward, REVISIONS[0]);
  const call = () =>
    client.callTool({ name: 'shop_note', arguments: { run: 'tests' }, _meta: { 'claudecode/toolUseId': 'a' } });
  expect((await call()).structuredContent).toEqual({ run: 'tests' });
  expect((await call()).structuredContent.taskward_note).toContain('make this call once more');
});

test.each(REVISIONS)(
  'a write that outlasts its timeout is left running at a server on %s, and its result settles it',
  async (revision) => {
    let finish;
    const pay = (_args, { signal }) =>
      new Promise((resolve) => (finish = () => resolve(say({ cancelled: signal.aborted }))));
    const { taskward } = await startBehindGateway(revision, { tools: { pay } }, { server: { timeout: '300ms' } });
    expect((await taskward.call('up_pay')).body).toMatchObject({ status: 504, outcome: 'unknown' });
    await taskward.get('/healthz');
    finish();
    await expect
      .poll(async () => (await taskward.call('up_pay')).body.content)
      .toEqual(say({ cancelled: false }).content);
  },
);
