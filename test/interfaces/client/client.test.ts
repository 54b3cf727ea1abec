import { join } from 'node:path';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createTaskward, Refusal, TaskwardClient } from '../../../src/index.ts';
import { collect } from '../../../src/interfaces/cli/output.ts';
import { BOSS, HELPDESK, helpDesk, startShop } from '../../support/shop.ts';
import { ADMIN, project, tempDir } from '../../support/taskward.ts';

const rules = [{ name: 'large', tools: ['shop_refund'], approve_if: 'args.amount > 200' }];
const returns = { user_id: 'ann', task_type: 'returns', initial_context: { order_id: 'A1' } };

async function embed(config) {
  const taskward = await createTaskward({ config, log: pino({ level: 'silent' }) });
  onTestFinished(() => taskward.close());
  return taskward;
}

describe.each([
  ['in the same process', (taskward) => taskward],
  ['over HTTP', async (taskward) => new TaskwardClient({ url: await taskward.listen({ port: 0 }), key: ADMIN })],
])('the client, %s,', (_how, reach) => {
  async function setUp() {
    const shop = await startShop();
    const admin = await reach(await embed((await project(helpDesk(shop, { returns: { rules } }))).file));
    return { shop, admin, desk: admin.as(HELPDESK) };
  }

  test('takes a task from its opening through an approval to its close', async () => {
    const { shop, admin, desk } = await setUp();
    const opened = await desk.open(returns);
    const task = desk.as(opened.token).task(opened.id);
    expect((await task.intent('verify', { tracking_number: 'SF123456789CN' })).tools).toContain('shop_track');
    await task.intent('compensate');
    const pending = await task.call('shop_refund', { order_id: 'A1', amount: 300 }, { tool_call_id: 'a/b?c' });
    const [approval] = await collect(admin.as(BOSS).approvals());
    expect([pending.status, approval.id, shop.calls]).toEqual(['pending', pending.approval_id, []]);

    await admin.as(BOSS).decide(approval.id, { decision: 'approve' });
    expect(await task.result('a/b?c')).toMatchObject({ status: 'success', content: { amount: 300 } });
    await expect(task.close()).rejects.toMatchObject({ code: 'forbidden' });
    expect((await opened.close()).status).toBe('closed');
    expect(await task.audit()).toMatchObject({ verified: true, events: expect.toSatisfy((all) => all.length > 5) });
  });

  test('throws a refusal with its fields, and keeps long integers whole', async () => {
    const { admin } = await setUp();
    const refusal = await admin.call('shop_refund', { order_id: 'A1', amount: 0 }).catch((error) => error);
    expect(refusal).toBeInstanceOf(Refusal);
    expect(refusal).toMatchObject({ status: 400, details: { errors: [{ path: 'amount' }] } });
    const task = await admin.open({ ...returns, initial_context: { order_id: 'A1', row: 9007199254740993n } });
    expect((await task.read()).context.row).toBe(9007199254740993n);
    expect(() => admin.task('..')).toThrow('cannot be');
  });

  test('calls a route that has no method, and follows one that streams', async () => {
    const graph = `
import { MessagesAnnotation, StateGraph } from ${JSON.stringify(import.meta.resolve('@langchain/langgraph'))};
export default new StateGraph(MessagesAnnotation).addNode('idle', () => ({})).addEdge('__start__', 'idle');`;
    const home = await project(
      { task_types: { idle: { workflow: './graph.mjs' } } },
      { files: { 'graph.mjs': graph } },
    );
    const { http } = await reach(await embed(home.file));
    expect(await http.request('GET /users/{id}/memory', { id: 'a/$&?b' })).toEqual({ user_id: 'a/$&?b', facts: {} });

    const body = { task_type: 'idle', user_id: 'ann', message: 'Hello', stream: true };
    const messages = await collect(http.events('POST /api/v1/chat', { body }));
    expect(messages).toContainEqual(expect.objectContaining({ event: 'run.ended', id: expect.any(Number) }));
    expect(messages.at(-1)).toMatchObject({ event: 'run', data: { status: 'completed' } });
    await expect(collect(http.events('GET /runs/{id}/events', { id: 'none' }))).rejects.toBeInstanceOf(Refusal);
  });

  test('lists past the first page', async () => {
    const { desk } = await setUp();
    await Promise.all(Array.from({ length: 105 }, (_, n) => desk.open({ ...returns, external_id: `e${n}` })));
    expect(new Set((await collect(desk.tasks())).map(({ state_id }) => state_id)).size).toBe(105);
  });
});

test('settings can be given as an object, in which ${VAR} is only text', async () => {
  const store = join(tempDir(), 'store.db');
  const taskward = await embed({ store, task_types: { chat: { intents: { greet: { prompt: 'Pay ${PRICE}.' } } } } });
  const task = await taskward.open({ user_id: 'ann', task_type: 'chat' });
  expect((await task.intent('greet')).prompt).toContain('Pay ${PRICE}.');
  await taskward.close();
  await expect(task.read()).rejects.toThrow('has been closed');
  await expect(embed({ store, task_type: {} })).rejects.toThrow('Did you mean "task_types"');
});
