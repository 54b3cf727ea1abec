import { expect, test } from 'vitest';
import { embedAgent } from '../../services/runs/support.ts';
import { answerWith, BOSS, HELPDESK, helpDesk, startShop } from '../../support/shop.ts';
import { ADMIN, embedTaskward } from '../../support/taskward.ts';

const ARGS = { order_id: 'A-1', card: '4111 1111 1111 1111', password: 'hunter2hunter2', ship_to: '1 Elm Road' };
const SENSITIVE = /1111 1111|hunter2|Elm Road/;
const marked = { properties: { ship_to: { 'x-sensitive': true } } };
const tools = { shop_note: { input_schema: marked } };

async function start(free) {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop, { tools, free }));
  return { shop, taskward, task: await taskward.as(HELPDESK).open('free', { order_id: 'A-1' }) };
}

test('a rollback lists its writes as the audit shows them, over REST and on the command line', async () => {
  const { taskward, task } = await start();
  await task.call('shop_note', ARGS);
  const [{ data }] = await task.events('call.started');
  const { body, text } = await taskward.as(HELPDESK).post(`/state/${task.id}/rollback`, { to: 'start' });
  expect(body.writes.map(({ args }) => args)).toEqual([data.args]);
  expect(text).not.toMatch(SENSITIVE);

  const words = ['tasks', 'rollback', task.id, 'start', '--url', taskward.url];
  const { stdout } = await taskward.project.cli(words, { env: { TASKWARD_KEY: ADMIN } });
  expect(stdout).toContain(JSON.stringify(data.args));
});

test('an overseer gets a result masked, on approving the call and later, and its caller gets it whole', async () => {
  const { shop, taskward, task } = await start({ rules: [{ tools: ['shop_note'], approve_if: 'true' }] });
  shop.on.note = (args) => answerWith({ ...args, label: `To ${args.ship_to}` });
  const { approval_id } = (await task.call('shop_note', ARGS, { tool_call_id: 'c' })).body;
  const stored = async (key) => (await taskward.as(key).get(`/calls/c?state_id=${task.id}`)).body;

  const { result } = (await taskward.as(BOSS).post(`/approvals/${approval_id}`, { decision: 'approve' })).body;
  const [{ data }] = await task.events('call.finished');
  for (const { content } of [result, await stored(BOSS)]) {
    expect(content).toEqual(data.result.structuredContent);
    expect(JSON.stringify(content)).not.toMatch(SENSITIVE);
  }
  expect((await stored(HELPDESK)).content).toMatchObject(ARGS);
});

test('a replay masks the arguments of the decisions that would change', async () => {
  const { taskward, task } = await start();
  await task.call('shop_note', ARGS);
  const task_types = { free: { tools: ['*'], rules: [{ require: 'false' }] } };
  const { body, text } = await taskward.post('/rules/replay', { task_types });
  expect(body.changes).toMatchObject([{ tool: 'shop_note', args: { order_id: 'A-1' }, now: { outcome: 'refuse' } }]);
  expect(text).not.toMatch(SENSITIVE);
});

test("an overseer does not find a tool's marked argument in a run's reply", async () => {
  const script = [{ calls: [{ name: 'shop_note', args: ARGS }] }, 'It goes to 1 Elm Road.'];
  const { api } = await embedAgent(script, { tools });
  const run = await api.chat('Ship it.');
  expect((await api.until(run, 'completed')).reply).toBe('It goes to 1 Elm Road.');
  expect((await api.as(BOSS).get(`/runs/${run.run_id}`)).body.reply).toBe('It goes to [ship_to***].');
});
