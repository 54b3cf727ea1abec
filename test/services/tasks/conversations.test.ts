import { expect, onTestFinished, test } from 'vitest';
import { TASK_LIMITS } from '../../../src/core/state/size.ts';
import { SESSIONS, STATELESS } from '../../interfaces/api/mcp/serve.ts';
import { ASKABLE, connect } from '../../interfaces/api/mcp/support.ts';
import { answerWith, BOSS, startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward, movableClock, project } from '../../support/taskward.ts';

const [KEY, OTHER] = ['assistant-secret', 'other-secret'];
const HOUR = 3_600_000;
const refund = { order_id: 'A1', amount: 20 };

function desk(shop, type = {}) {
  return {
    servers: { shop: { url: shop.url } },
    keys: {
      assistant: { secret: KEY, role: 'assistant' },
      other: { secret: OTHER, role: 'assistant' },
      boss: { secret: BOSS, role: 'boss' },
    },
    roles: {
      assistant: { task_types: ['desk'], tools: ['*'], intents: ['*'], auto_task: 'desk' },
      boss: { oversee: ['desk'] },
    },
    task_types: { desk: { tools: ['shop_*'], idle: '2h', ...type } },
  };
}

describeStores('automatic tasks', (store) => {
  async function setUp(type) {
    const [shop, clock] = [await startShop(), movableClock()];
    const taskward = await embedTaskward(desk(shop, type), { store, clock });
    let notes = 0;
    const call = (tool_name, args, { conversation, secret = KEY, via = taskward, ...rest } = {}) =>
      via
        .as(secret)
        .post(
          '/mcp/call',
          { tool_name, arguments: args, ...rest },
          conversation && { 'taskward-conversation': conversation },
        );
    const taskOf = async (options) => (await call('shop_note', { n: ++notes }, options)).body.audit_id;
    return { shop, clock, taskward, call, taskOf };
  }

  test('conversations, users and keys never share a task, and racing calls of one get the same', async () => {
    const { taskward, taskOf } = await setUp();
    const replica = store === 'postgres' ? await embedTaskward(taskward.project) : taskward;
    const callers = [
      {},
      { conversation: 'a' },
      { conversation: 'b' },
      { user_id: 'ann' },
      { user_id: 'bob' },
      { user_id: 'bob', conversation: 'a' },
      { secret: OTHER },
      { secret: OTHER, conversation: 'a' },
    ];
    const tasks = await Promise.all(
      callers.map((caller) => Promise.all([taskward, replica, taskward].map((via) => taskOf({ ...caller, via })))),
    );
    expect(tasks.map((ids) => new Set(ids).size)).toEqual(callers.map(() => 1));
    expect(new Set(tasks.flat()).size).toBe(callers.length);
    expect((await taskward.get('/state')).body.tasks).toHaveLength(callers.length);
    expect(await taskward.task(tasks[5][0]).read()).toMatchObject({
      user_id: 'bob',
      external_id: 'a',
      conversation: 'id',
    });
  });

  test('a task lasts while it is used, also over a restart, and ends once it has been idle', async () => {
    const { taskward, clock, taskOf } = await setUp();
    const [byKey, byId] = [await taskOf(), await taskOf({ conversation: 'a' })];
    clock.advance(1.5 * HOUR);
    await taskOf();
    await taskward.close();
    clock.advance(1.5 * HOUR);
    const via = await embedTaskward(taskward.project, { clock });
    const listed = async (id) => (await via.get('/state')).body.tasks.find(({ state_id }) => state_id === id);
    await expect.poll(async () => (await listed(byId)).status).toBe('expired');
    await expect.poll(async () => Date.parse((await listed(byKey)).expires_at)).toBeGreaterThan(clock());
    expect(await taskOf({ via })).toBe(byKey);

    clock.advance(2 * HOUR);
    const next = [await taskOf({ via }), await taskOf({ via, conversation: 'a' })];
    expect(next).not.toContain(byKey);
    expect(await Promise.all(next.map(async (id) => (await via.task(id).read()).follows))).toEqual([undefined, byId]);
  });

  test('a retry that comes after its task has ended is not paid again', async () => {
    const { shop, clock, taskward, call } = await setUp({ timeout: '1h' });
    await call('shop_note', {});
    clock.advance(HOUR - 10_000);
    shop.on.refund = (args) => (clock.advance(20_000), answerWith(args));
    const first = (await call('shop_refund', refund)).body;
    const retry = (await call('shop_refund', refund)).body;
    expect(retry).toMatchObject({ content: refund, repeat_of: first.tool_call_id });
    expect((await taskward.task(retry.audit_id).read()).follows).toBe(first.audit_id);
    expect(shop.received('refund')).toHaveLength(1);
  });

  test('a held call keeps its task, and its outcome can be waited for from the next one', async () => {
    const { shop, clock, taskward, call, taskOf } = await setUp({
      rules: [{ tools: ['shop_refund'], approve_if: true }],
    });
    const { approval_id, audit_id, tool_call_id } = (await call('shop_refund', refund)).body;
    const decide = (secret) => taskward.as(secret).post(`/approvals/${approval_id}`, { decision: 'approve' });
    clock.advance(5 * HOUR);
    expect(await taskOf()).toBe(audit_id);
    expect((await taskward.as(KEY).get(`/calls/${tool_call_id}`)).status).toBe(202);
    expect([(await decide(KEY)).status, (await decide(BOSS)).status]).toEqual([403, 200]);
    clock.advance(3 * HOUR);
    expect((await call('task_wait', { approval_id }, { conversation: 'other' })).status).toBe(400);
    expect((await call('task_wait', { approval_id })).body).toMatchObject({ status: 'success', content: refund });
    expect(shop.received('refund')).toHaveLength(1);
  });
});

test.each([SESSIONS, STATELESS])(
  'a stock client on %s gets intents and history, whatever its sessions',
  async (revision) => {
    const shop = await startShop();
    const taskward = await embedTaskward(
      desk(shop, {
        tools: ['shop_lookup'],
        intents: { pay: { tools: ['shop_refund'] } },
        rules: [{ tools: ['shop_refund'], require: 'calls.exists(c, c.tool == "shop_lookup")' }],
      }),
    );
    const session = (headers) => connect(taskward, revision, { secret: KEY, headers });
    const statusOf = async (name, args, _meta, headers) =>
      (await (await session(headers)).callTool({ name, arguments: args, _meta }))._meta?.['taskward/problem']?.code;
    expect(await (await session()).toolNames()).toEqual(expect.arrayContaining(['task_intent', 'shop_refund']));
    expect((await taskward.get('/state')).body.tasks).toEqual([]);

    const [one, two] = [{ 'vscode.conversationId': 'one' }, { threadId: 'two' }];
    for (const meta of [one, two]) await statusOf('task_intent', { intent: 'pay' }, meta);
    await statusOf('shop_lookup', { order_id: 'A1' }, one);
    expect([
      await statusOf('shop_refund', refund),
      await statusOf('shop_refund', refund, two),
      await statusOf('shop_refund', refund, one, { 'taskward-user': 'bob' }),
      await statusOf('shop_refund', refund, two, { 'taskward-conversation': 'one' }),
    ]).toEqual(['tool_outside_intent', 'rule_refused', 'tool_outside_intent', undefined]);
    expect(shop.received('refund')).toHaveLength(1);
  },
);

test("the key in a client's config cannot give its automatic task a context", async () => {
  const taskward = await embedTaskward(desk(await startShop()));
  const { audit_id } = (await taskward.as(KEY).call('shop_note')).body;
  expect((await taskward.as(KEY).patch(`/state/${audit_id}`, { context: { to: 'x' } })).status).toBe(403);
});

test.each([
  [{ auto_task: 'dsek', task_types: ['*'] }, {}, 'Did you mean'],
  [{ auto_task: 'desk' }, {}, "this role's task_types"],
  [{ auto_task: 'desk', task_types: ['desk'] }, { context: { type: 'object', required: ['id'] } }, 'empty context'],
])('an auto_task that could not be opened is refused at load', async (role, type, message) => {
  const home = await project({ roles: { role }, task_types: { desk: type } });
  await expect(embedTaskward(home)).rejects.toThrow(message);
});

test('a call that was held in a full task is confirmed from the next one', async () => {
  const { events } = TASK_LIMITS;
  onTestFinished(() => void Object.assign(TASK_LIMITS, { events }));
  Object.assign(TASK_LIMITS, { events: 10 });
  const shop = await startShop();
  const taskward = await embedTaskward(desk(shop, { rules: [{ tools: ['shop_refund'], confirm_if: true }] }));
  const answers = [{ action: 'cancel' }, { action: 'accept', content: { confirm: true } }];
  const client = await connect(taskward, STATELESS, {
    secret: KEY,
    capabilities: ASKABLE,
    answers: { 'elicitation/create': () => answers.shift() },
  });
  const approval_id = (await client.call('shop_refund', refund))._meta['taskward/approval_id'];
  for (let n = 0; n < 5; n++) await client.call('shop_note', { n });
  expect((await taskward.get('/state')).body.tasks).toHaveLength(2);
  const waited = await client.call('task_wait', { approval_id });
  expect([waited, shop.received('refund')]).toMatchObject([{ structuredContent: refund }, [refund]]);
});
