import { expect, test } from 'vitest';
import { HELPDESK, helpDesk, startShop, toolError } from '../../support/shop.ts';
import { describeStores, embedTaskward, movableClock } from '../../support/taskward.ts';

const request = { user_id: 'ann', task_type: 'returns', initial_context: { order_id: 'A1' } };
const paths = ({ body }) => body.errors.map(({ path }) => path);

describeStores('tasks', (store) => {
  async function setUp(config) {
    const [shop, clock] = [await startShop(), movableClock(Date.parse('2027-03-04T10:00:00Z'))];
    const taskward = await embedTaskward(helpDesk(shop, config), { store, clock });
    return { shop, clock, taskward, desk: taskward.as(HELPDESK) };
  }

  test('a task opens with a readable id, a token and a deadline', async () => {
    const { desk } = await setUp();
    const { status, body } = await desk.post('/state', request);
    expect(status).toBe(201);
    expect(body.state_id).toMatch(/^st-20270304-[0-9a-z]{10}$/);
    expect(Date.parse(body.expires_at) - Date.parse(body.created_at)).toBe(30 * 60_000);
    expect((await desk.as(body.token).get(`/state/${body.state_id}`)).body).toMatchObject({
      status: 'open',
      context: { order_id: 'A1' },
      max_retries: 2,
    });
  });

  test('a field that is null counts as left out', async () => {
    const { desk } = await setUp();
    const { status, body } = await desk.post('/state', { ...request, external_id: null, max_retries: null });
    expect([status, body.max_retries]).toEqual([201, 2]);
    expect((await desk.post('/state', { ...request, user_id: null })).body.errors).toEqual([
      { path: 'user_id', message: 'required' },
    ]);
  });

  test('a bad request is refused field by field', async () => {
    const { desk } = await setUp();
    const open = (change) => desk.post('/state', { ...request, ...change });
    expect((await open({ task_type: 'retruns' })).body).toMatchObject({
      status: 400,
      code: 'unknown_task_type',
      detail: expect.stringContaining('"returns"'),
    });
    expect((await open({ task_type: 'constructor' })).body.code).toBe('unknown_task_type');
    expect(paths(await open({ initial_context: { tone: 'sad' } })).sort()).toEqual(['order_id', 'tone']);
    expect(paths(await open({ initial_context: { order_id: 'NULL' } }))).toEqual(['order_id']);
    expect(paths(await open({ user_id: 'a\0b', timeout_seconds: -1 }))).toEqual(['user_id', 'timeout_seconds']);
    expect((await open({ timeout_second: 5 })).body.errors).toEqual([
      { path: 'timeout_second', message: 'unknown key. Did you mean "timeout_seconds"?' },
    ]);
    expect((await desk.get('/state')).body.tasks).toEqual([]);
  });

  test('the same request gives the same task for 10 s, even when the two race', async () => {
    const { desk, clock } = await setUp();
    const ids = async (count) =>
      new Set(
        (await Promise.all(Array.from({ length: count }, () => desk.post('/state', request)))).map(
          ({ body }) => body.state_id,
        ),
      );
    const first = await ids(20);
    expect(first.size).toBe(1);
    expect(await ids(1)).toEqual(first);
    clock.advance(10_000);
    expect(await ids(5)).not.toEqual(first);
    expect((await desk.get('/state')).body.tasks).toHaveLength(2);
  });

  test('an Idempotency-Key names one request for good, for one key', async () => {
    const { desk, clock, taskward } = await setUp();
    const open = async (who, key, body = request) => (await who.post('/state', body, { 'idempotency-key': key })).body;
    const { state_id } = await open(desk, 'k1');
    clock.advance(60_000);
    expect(await open(desk, 'k1')).toMatchObject({ state_id, reused: true });
    expect((await open(desk, 'k2')).state_id).not.toBe(state_id);
    expect((await open(taskward, 'k1')).state_id).not.toBe(state_id);
    expect(await open(desk, 'k1', { ...request, user_id: 'bob' })).toMatchObject({ status: 409 });
  });

  test("an external_id finds its task while that is open, and never another user's", async () => {
    const { desk, clock } = await setUp();
    const open = async (change) => (await desk.post('/state', { ...request, external_id: 'chat-7', ...change })).body;
    const { state_id } = await open();
    clock.advance(60_000);
    expect((await open({ initial_context: { order_id: 'A2' } })).state_id).toBe(state_id);
    expect(await open({ user_id: 'bob' })).toMatchObject({ status: 409, code: 'conflict' });
    await desk.delete(`/state/${state_id}`);
    expect(await open()).toMatchObject({ status: 'open', reused: false });
  });

  test('lists filter and page, newest first', async () => {
    const { desk, clock } = await setUp();
    const ids = [];
    for (const user_id of ['ann', 'bob', 'ann', 'ann']) {
      ids.unshift((await desk.open('free', {}, { user_id })).id);
      clock.advance(5);
    }
    await desk.delete(`/state/${ids[0]}`);
    const list = async (query) => (await desk.get(`/state?${query}`)).body;
    const first = await list('limit=3');
    const second = await list(`limit=3&after=${first.next}`);
    expect([...first.tasks, ...second.tasks].map(({ state_id }) => state_id)).toEqual(ids);
    expect(second.next).toBeUndefined();
    expect((await list('user_id=ann&status=open')).tasks.map(({ state_id }) => state_id)).toEqual([ids[1], ids[3]]);
    expect((await list('task_type=returns')).tasks).toEqual([]);
  });

  test('context can be added to but not changed, and is checked as a whole', async () => {
    const { desk } = await setUp();
    const { id } = await desk.open('returns', { order_id: 'A1' });
    const add = (context) => desk.patch(`/state/${id}`, { context });
    expect(paths(await add({ tone: 'sad' }))).toEqual(['tone']);
    expect((await add({ order_id: 'A1', tone: 'calm' })).body.context).toEqual({ order_id: 'A1', tone: 'calm' });
    expect((await add({ order_id: 'A2' })).body).toMatchObject({
      status: 409,
      hint: expect.stringContaining('rollback'),
    });
  });

  test('a task expires at its deadline, unless it was extended', async () => {
    const { desk, clock, shop } = await setUp();
    const [short, extended] = [
      await desk.open('free', {}, { timeout_seconds: 60 }),
      await desk.open('free', {}, { timeout_seconds: 60 }),
    ];
    await desk.patch(`/state/${extended.id}`, { extend_seconds: 600 });
    clock.advance(61_000);
    expect((await short.call('shop_note')).body).toMatchObject({ status: 410, code: 'task_expired' });
    expect((await desk.patch(`/state/${short.id}`, { extend_seconds: 600 })).status).toBe(410);
    expect((await extended.call('shop_note')).status).toBe(200);
    expect(shop.calls).toHaveLength(1);
    await expect.poll(() => short.events('task.expired')).toMatchObject([{ actor: 'system' }]);
    expect((await desk.get('/state?status=expired')).body.tasks).toMatchObject([{ state_id: short.id }]);
  });

  test('a closed task takes no call or intent, and can still be read', async () => {
    const { desk } = await setUp();
    const task = await desk.open('returns', { order_id: 'A1' });
    expect((await desk.delete(`/state/${task.id}`)).body.status).toBe('closed');
    expect((await desk.delete(`/state/${task.id}`)).status).toBe(200);
    expect((await task.call('shop_lookup', { order_id: 'A1' })).body).toMatchObject({
      status: 410,
      code: 'task_closed',
    });
    expect((await task.intent('verify', { tracking_number: 'T' })).status).toBe(410);
    expect(await task.events('task.closed')).toHaveLength(1);
  });

  test('intents keep to start and next, check their params, and fill in their prompt', async () => {
    const { desk } = await setUp();
    const task = await desk.open('returns', { order_id: 'A1' });
    expect((await task.intent('compensate')).body).toMatchObject({
      status: 403,
      code: 'intent_out_of_order',
      hint: expect.stringContaining('verify'),
    });
    expect((await task.intent('verfy')).body).toMatchObject({
      status: 400,
      detail: expect.stringContaining('"verify"'),
    });
    expect(paths(await task.intent('verify', {}))).toEqual(['tracking_number']);
    const { body } = await task.intent('verify', { tracking_number: '{{ user_id }} <b>' });
    expect(body.prompt).toContain('Is {{ user_id }} <b> of A1 late?');
    expect(body.tools).toEqual(['shop_lookup', 'shop_track']);
    expect((await task.intent('compensate')).status).toBe(200);
    expect((await task.intent('verify', { tracking_number: 'T' })).status).toBe(403);
    expect(await task.events('intent.refused')).toHaveLength(4);
  });

  test('a wrong order number is corrected by a rollback, which closes the tools again', async () => {
    const { desk } = await setUp();
    const task = await desk.open('returns', { order_id: 'WRONG' });
    await desk.patch(`/state/${task.id}`, { context: { tone: 'angry' } });
    await task.intent('verify', { tracking_number: 'T' });
    const { body } = await desk.post(`/state/${task.id}/rollback`, { to: 'start', context: { order_id: 'A1' } });
    expect(body).toMatchObject({ intent: null, writes: [] });
    expect(body.context).toEqual({ order_id: 'A1' });
    expect((await task.call('shop_track', { tracking_number: 'SF123456789CN' })).status).toBe(403);
    expect(paths(await desk.post(`/state/${task.id}/rollback`, { to: 99 }))).toEqual(['to']);
  });

  test('a rollback lists the writes that stand, and after one cannot change the subject', async () => {
    const { desk, shop } = await setUp({ tools: { shop_refund: { errors: 'no_effect' } } });
    const task = await desk.open('returns', { order_id: 'A1' });
    const rollBack = (body) => desk.post(`/state/${task.id}/rollback`, body);
    await task.intent('verify', { tracking_number: 'T' });
    await task.intent('compensate');
    await task.call('shop_refund', { order_id: 'A1', amount: 5 });
    shop.on.refund = () => toolError('Too much.');
    await task.call('shop_refund', { order_id: 'A1', amount: 5000 });

    expect((await rollBack({ to: 1, context: { order_id: 'A2' } })).body).toMatchObject({
      status: 409,
      code: 'subject_fixed',
    });
    expect((await rollBack({ to: 'verify' })).body).toMatchObject({
      intent: 'verify',
      params: { tracking_number: 'T' },
      writes: [{ tool: 'shop_refund', args: { amount: 5 }, status: 'success' }],
    });
    await task.intent('compensate');
    expect((await task.call('shop_refund', { order_id: 'A1', amount: 5 })).body.code).toBe('repeated_call');
  });
});
