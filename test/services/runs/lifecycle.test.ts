import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { BOSS, HELPDESK, RIVAL } from '../../support/shop.ts';
import { describeStores, embedTaskward } from '../../support/taskward.ts';
import { embedAgent, LARGE_REFUNDS, lookup, readEvents, refund, resultsIn, withRuns } from './support.ts';

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

describeStores('a run', (store) => {
  test('calls a tool, replies, and goes on from there with the next message', async () => {
    const { api, model } = await embedAgent([{ calls: [lookup('o1')] }, 'Found it.', 'Bye.'], { store });
    const run = await api.chat('Where is o1?');
    expect(run).toMatchObject({ status: 'completed', reply: 'Found it.', steps: 2, usage: { input_tokens: 20 } });
    expect((await api.events(run)).map(({ type }) => type).join(' ')).toBe(
      'task.opened run.queued run.started model.requested model.replied call.started call.finished model.requested model.replied run.ended',
    );
    const history = async (query) => (await api.get(`/runs/${run.run_id}/history?limit=3${query}`)).body;
    const newest = await history('');
    const oldest = await history(`&before=${newest.next}`);
    expect([...newest.states, ...oldest.states].map(({ step, values, next }) => [step, values, next])).toEqual([
      [3, { reply: 9 }, []],
      [2, { reply: 5 }, ['model']],
      [1, { reply: 5 }, ['tools']],
      [0, { reply: 0 }, ['model']],
      [-1, {}, ['__start__']],
    ]);
    expect(oldest.next).toBeUndefined();
    const { path, edges } = (await api.get(`/runs/${run.run_id}/graph`)).body;
    expect(path.join(' ')).toBe('__start__ model tools model __end__');
    for (const [at, [to]] of path.slice(1).entries())
      expect(edges).toContainEqual(expect.objectContaining({ from: path[at][0], to }));
    expect(await api.chat('Thanks.', { state_id: run.state_id })).toMatchObject({ reply: 'Bye.', steps: 1 });
    expect(model.requests[2].body.messages.map(({ role }) => role)).toEqual([
      'system',
      'user',
      'assistant',
      'tool',
      'assistant',
      'user',
    ]);
    expect((await api.get(`/audit/${run.state_id}`)).body.verified).toBe(true);
  });

  test('waits for an approval across a restart, with later messages queued behind it', async () => {
    const script = [{ calls: [refund(300)] }, 'Refunded.', 'Second.'];
    const { api, shop, home } = await embedAgent(script, { store, free: { rules: LARGE_REFUNDS } });
    const run = await api.chat('Refund o1.');
    expect(run).toMatchObject({ status: 'waiting', approvals: [{ kind: 'rule', tool: 'shop_refund' }] });
    const later = await api.chat('And?', { state_id: run.state_id, wait: false });
    await api.close();

    const next = withRuns(await embedTaskward(home));
    expect((await next.get(`/runs?state_id=${run.state_id}`)).body.runs.map(({ status }) => status)).toEqual([
      'queued',
      'waiting',
    ]);
    await next.decide(run.approvals[0].id, 'approve');
    expect((await next.until(later, 'completed')).reply).toBe('Second.');
    expect((await next.read(run)).reply).toBe('Refunded.');
    expect(shop.received('refund')).toHaveLength(1);
  });

  test('is taken up by the next process when its own stops, and a write under way ends first', async () => {
    const { api, shop, home, model } = await embedAgent([{ calls: [refund(5)] }, 'Done.'], { store });
    const release = shop.hold('refund');
    const run = await api.chat('Refund.', { wait: false });
    await expect.poll(() => shop.received('refund')).toHaveLength(1);
    setTimeout(release, 100);
    await api.close();
    const next = withRuns(await embedTaskward(home));
    await next.until(run, 'completed');
    expect(resultsIn(model.requests.at(-1))[0][1]).toContain('"amount":5');
    expect([shop.received('refund').length, model.requests.length]).toEqual([1, 2]);
  });

  test('the store refuses a checkpoint that carries an old epoch', async () => {
    const { api, home } = await embedAgent(['Hi.'], { store });
    const { run_id, state_id } = await api.chat('Hello.');
    const row = await api.gateway.store.runs.get(run_id);
    const checkpoint = {
      journal_id: state_id,
      ns: 'late',
      id: '1',
      parent_id: null,
      run_id,
      body: '{}',
      metadata: '{}',
    };
    const write = (epoch) =>
      api.gateway.store.commit([
        { table: 'checkpoints', put: checkpoint },
        { table: 'runs', put: { ...row, epoch } },
      ]);
    expect(await write(row.epoch - 1)).toBe('conflict');
    expect(await home.sql("select id from checkpoints where ns = 'late'")).toEqual([]);
    expect(await write(row.epoch)).toBe('committed');
  });

  test('streams tokens and events, and a client that comes back misses no event', async () => {
    const slow = gate();
    const script = (_body, index) =>
      index === 0 ? { text: 'Let me look it up.', calls: [lookup('o1')] } : slow.then(() => 'It is on its way.');
    const { api } = await embedAgent(script, { store });
    const body = { message: 'Where?', task_type: 'free', user_id: 'ann', stream: true };
    const first = await readEvents(`${api.url}/api/v1/chat`, { body, enough: ({ event }) => event === 'call.started' });
    const run = first[0].data;
    const headers = { 'last-event-id': String(first.findLast(({ id }) => id).id) };
    slow.open();
    const all = [...first, ...(await readEvents(`${api.url}/runs/${run.run_id}/events`, { headers }))];
    expect(all.flatMap(({ id }) => id ?? [])).toEqual((await api.events(run)).slice(1).map(({ seq }) => seq));
    const tokens = all.filter(({ event }) => event === 'token').map(({ data }) => data.text);
    expect(tokens.join('')).toBe('Let me look it up.It is on its way.');
    expect(tokens.length).toBeGreaterThan(2);
    expect(all.at(-1)).toMatchObject({ event: 'run', data: { status: 'completed' } });
  });

  if (store === 'postgres')
    test('is followed, approved and cancelled through another replica', async () => {
      const script = [{ calls: [refund(300)] }, 'Refunded.', { stall: true }];
      const { api, home, model, shop } = await embedAgent(script, { store, free: { rules: LARGE_REFUNDS } });
      const other = withRuns(await embedTaskward(home));
      const run = await api.chat('Refund.');
      const followed = readEvents(`${api.url}/runs/${run.run_id}/events?until=ended`);
      await other.decide(run.approvals[0].id, 'approve');
      expect((await followed).at(-1).data).toMatchObject({ status: 'completed', reply: 'Refunded.' });
      expect(shop.received('refund')).toHaveLength(1);

      const stuck = await api.chat('More.', { state_id: run.state_id, wait: false });
      await expect.poll(() => model.requests).toHaveLength(3);
      for (const replica of [other, api])
        expect((await replica.post(`/runs/${stuck.run_id}/cancel`)).body.status).toBe('cancelled');
      await expect.poll(() => model.requests[2].closed).toBe(true);
    });
});

test('a write of unknown outcome holds the run until a person says what happened', async () => {
  const { api, shop, model } = await embedAgent([{ calls: [refund(5)] }, 'It did not go through.']);
  shop.failWith = () => 500;
  const run = await api.chat('Refund.');
  expect(run).toMatchObject({ status: 'waiting', approvals: [{ kind: 'unknown_outcome' }] });
  shop.failWith = undefined;
  await api.decide(run.approvals[0].id, 'did_not_happen');
  await api.until(run, 'completed');
  expect(resultsIn(model.requests[1])[0][1]).toContain('did not run');
  expect(shop.received('refund')).toEqual([]);
});

test('cancelling lets a write end, and the next run is told its result', async () => {
  const { api, shop, model } = await embedAgent([{ calls: [refund(5), refund(6)] }, 'Stopped.']);
  const release = shop.hold('refund');
  const run = await api.chat('Refund.', { wait: false });
  await expect.poll(() => shop.received('refund')).toHaveLength(1);
  await api.post(`/runs/${run.run_id}/cancel`);
  release();
  expect((await api.chat('Stop.', { state_id: run.state_id })).reply).toBe('Stopped.');
  expect(resultsIn(model.requests[1]).map(([, text]) => text)).toEqual([
    expect.stringContaining('"amount":5'),
    expect.stringContaining('cancelled'),
  ]);
  expect(shop.received('refund')).toHaveLength(1);
});

test('closing a task cancels the run that waits in it, and a webhook is told', async () => {
  const told = [];
  const hook = createServer(async (request, response) =>
    response.end(void told.push(JSON.parse(await request.toArray()))),
  );
  await once(hook.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void hook.close().closeAllConnections());
  const webhooks = [{ url: `http://127.0.0.1:${hook.address().port}`, secret: 'a'.repeat(32), events: ['run.ended'] }];
  const { api } = await embedAgent([{ calls: [refund(300)] }], { webhooks, free: { rules: LARGE_REFUNDS } });
  const run = await api.chat('Refund.');
  await api.delete(`/state/${run.state_id}`);
  await expect
    .poll(() => told)
    .toMatchObject([{ type: 'run.ended', data: { run_id: run.run_id, status: 'cancelled' } }]);
});

test('an Idempotency-Key gives the same run, and without one each message gets its own task', async () => {
  const { api, model } = await embedAgent(() => 'Hi.');
  const key = { 'idempotency-key': 'k1' };
  const runs = await Promise.all([1, 2, 3].map(() => api.chat('Hello.', {}, key)));
  expect(new Set(runs.map(({ run_id }) => run_id)).size).toBe(1);
  expect(model.requests).toHaveLength(1);
  expect((await api.chat('Other.', {}, key)).code).toBe('conflict');
  expect((await api.chat('Hello.')).state_id).not.toBe((await api.chat('Hello.')).state_id);
});

test("a run is its key's: an overseer reads it masked, a token cannot start one, and others see nothing", async () => {
  const { api } = await embedAgent(() => 'Call 13812341234.');
  const [own, rival, boss] = [HELPDESK, RIVAL, BOSS].map((secret) => withRuns(api.as(secret)));
  const run = await own.chat('Hello.');
  expect(run.reply).toBe('Call 13812341234.');
  expect((await boss.read(run)).reply).toBe('Call 138****1234.');
  expect(JSON.stringify(await readEvents(`${api.url}/runs/${run.run_id}/events`, { secret: BOSS }))).not.toContain(
    '13812341234',
  );
  expect((await boss.post(`/runs/${run.run_id}/cancel`)).status).toBe(403);
  for (const path of ['', '/events', '/history'])
    expect((await rival.get(`/runs/${run.run_id}${path}`)).status).toBe(404);
  expect((await rival.get('/runs')).body.runs).toEqual([]);
  expect((await rival.chat('Hello.', { state_id: run.state_id })).status).toBe(404);
  const task = await own.open('free');
  expect((await withRuns(api.as(task.token)).chat('Hello.', { state_id: task.id })).status).toBe(403);
});

test('a request that cannot be run is refused, and opens no task', async () => {
  const { api } = await embedAgent([], { returns: {} });
  expect((await api.post('/api/v1/chat', { message: ' ' })).body.errors.map(({ path }) => path)).toContain('message');
  expect((await api.post('/api/v1/chat', { message: 'Hi.' })).body.errors.map(({ path }) => path)).toEqual([
    'task_type',
    'user_id',
  ]);
  expect((await api.chat('Hi.', { task_type: 'returns' })).detail).toContain('has no agent or workflow');
  expect((await api.get('/state')).body.tasks).toEqual([]);
});
