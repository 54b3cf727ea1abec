import { expect, test } from 'vitest';
import { startModel } from '../../support/model.ts';
import { HELPDESK, helpDesk, startShop, toolError } from '../../support/shop.ts';
import { describeStores, embedTaskward } from '../../support/taskward.ts';

const PARCEL = { tracking_number: 'SF123456789CN' };

async function scrape(taskward) {
  const { text } = await taskward.as(HELPDESK).get('/metrics');
  return Object.fromEntries([...text.matchAll(/^taskward_(.*) (\S+)$/gm)].map(([, name, value]) => [name, +value]));
}

test('calls, refusals and breakers are counted, under labels that no request can add to', async () => {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop, { server: { breaker: { failures: 3 } } }));
  const task = await taskward.open('free', { order_id: 'A1' }, { max_retries: 0 });
  await task.call('shop_track', PARCEL);
  await task.call('shop_track', {});
  for (const name of ['made_up', 'also_made_up']) await task.call(name);
  shop.failWith = () => 500;
  const { approval_id } = (await task.call('shop_refund', { order_id: 'A1', amount: 5 })).body;
  await taskward.post(`/approvals/${approval_id}`, { decision: 'happened' });
  for (const order_id of ['A', 'B']) await task.call('shop_lookup', { order_id });
  expect((await taskward.as().get('/metrics')).status).toBe(401);
  expect((await taskward.as(task.token).get('/metrics')).status).toBe(403);

  const metrics = await scrape(taskward);
  expect(Object.entries(metrics).filter(([name]) => /^(calls|refusals)_total/.test(name))).toEqual([
    ['calls_total{server="shop",tool="shop_track",outcome="success"}', 1],
    ['calls_total{server="shop",tool="shop_refund",outcome="unknown"}', 1],
    ['calls_total{server="shop",tool="shop_lookup",outcome="failed"}', 2],
    ['refusals_total{tool="shop_track",check="invalid_arguments"}', 1],
    ['refusals_total{tool="(other)",check="tool_not_found"}', 2],
  ]);
  expect(metrics).toMatchObject({
    'call_duration_seconds_count{tool="shop_lookup"}': 2,
    'breaker_state{server="shop",state="open"}': 1,
    'breaker_state{server="shop",state="closed"}': 0,
    'requests_refused_total{code="unauthenticated"}': 1,
    store_up: 1,
  });
});

describeStores('metrics', (store) => {
  test("a task's tokens and intent changes span a restart, which counts as a restore", async () => {
    const model = await startModel(() => 'Hello.');
    const config = helpDesk(await startShop(), { model: model.config, returns: { agent: { instructions: 'Help.' } } });
    const first = await embedTaskward(config, { store });
    const { id, intent } = await first.open('returns', { order_id: 'A1' });
    await intent('verify', PARCEL);
    await first.post('/api/v1/chat', { state_id: id, message: 'Hi.' });
    expect(await scrape(first)).toMatchObject({
      'model_tokens_total{task_type="returns",kind="input"}': 10,
      'runs_total{task_type="returns",status="completed"}': 1,
      state_restore_seconds_count: 0,
      run_queue_depth: 0,
    });
    await first.close();

    const second = await embedTaskward(first.project);
    await second.task(id).intent('compensate');
    await second.delete(`/state/${id}`);
    const schema = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] };
    for (const text of ['{"a": 1}', '{}']) await second.post('/extract', { schema, text });
    await second.project.sql(
      `insert into runs (id, journal_id, status, due, epoch, created_at) values ('rn-1', 'st-1', 'queued', 1, 0, 0)`,
    );
    expect(await scrape(second)).toMatchObject({
      'task_tokens_sum{task_type="returns"}': 15,
      'task_intent_changes_sum{task_type="returns"}': 2,
      'structured_outputs_total{status="complete"}': 1,
      'structured_outputs_total{status="partial"}': 1,
      state_restore_seconds_count: 1,
      run_queue_depth: 1,
    });
  });
});

test('a failed or refused call is one log line without its data, and under log_calls so is every call', async () => {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop));
  const lines = () =>
    taskward
      .output()
      .match(/.*"A call .*/g)
      .map((line) => JSON.parse(line));
  // Were it masked like other text, its digits would pass for a card's number.
  const trace_id = 'abcdefab4111111111111111abcdefab';
  const track = (args) =>
    taskward.post(
      '/mcp/call',
      { tool_name: 'shop_track', arguments: args },
      { traceparent: `00-${trace_id}-${'1'.repeat(16)}-01` },
    );
  await track(PARCEL);
  await track({ tracking_number: 'private' });
  shop.on.track = () => toolError('private');
  await track(PARCEL);
  const common = { trace_id, server: 'shop', tool: 'shop_track', duration_ms: expect.any(Number) };
  expect(lines()).toMatchObject([
    { ...common, outcome: 'refused', code: 'invalid_arguments', args_bytes: 29 },
    { ...common, outcome: 'error', args_bytes: 35, result_bytes: expect.toSatisfy((bytes) => bytes > 7) },
  ]);
  expect(taskward.output()).not.toContain('private');

  shop.on.track = undefined;
  taskward.project.configure(helpDesk(shop, { log_calls: true }));
  await expect.poll(taskward.output).toContain('Reloaded');
  await track(PARCEL);
  expect(lines().slice(2)).toMatchObject([{ ...common, outcome: 'success' }]);
});
