import { expect, test } from 'vitest';
import { answerWith, toolError } from '../../support/shop.ts';
import { describeStores, embedTaskward, movableClock, project } from '../../support/taskward.ts';
import { embedWorkflow, LARGE_REFUNDS, withRuns, workflowProject } from './support.ts';

const free = { rules: LARGE_REFUNDS };
const tools = { 'shop_*': { repeat: false } };
const resume = async (api, run, value, extra) =>
  (await api.post(`/runs/${run.run_id}/resume`, { value, ...extra })).body;
const REFUND = (amount) => `task.call('shop_refund', { order_id: 'o1', amount: ${amount} })`;
const node = (body) => `async (state, config) => { const task = taskOf(config); ${body} }`;

describeStores('a workflow', (store) => {
  test('repeats nothing when its node runs again after interrupts, an approval and restarts', async () => {
    const source = `export default only(${node(`
      const lucky = await task.step('dice', () => Math.random());
      await ${REFUND(5)};
      const word = await task.ask('Say a word.');
      const first = interrupt({ lucky });
      await ${REFUND(300)};
      return { reply: word, output: { lucky, first, second: interrupt('And?') } };`)});`;
    const made = await embedWorkflow(source, { store, free, tools, script: ['Plum.'] });
    let { api } = made;
    const restart = async () => (await api.close(), (api = withRuns(await embedTaskward(made.home))));
    const run = await api.chat('Go.');
    await restart();
    const held = await resume(api, run, false);
    expect(held).toMatchObject({ status: 'waiting', approvals: [{ tool: 'shop_refund' }], interrupts: [] });
    expect((await resume(api, run, 1)).code).toBe('conflict');
    await api.decide(held.approvals[0].id, 'approve');
    await expect.poll(async () => (await api.read(run)).interrupts?.[0]?.value).toBe('And?');
    await restart();
    expect(await resume(api, run, null)).toMatchObject({
      status: 'completed',
      reply: 'Plum.',
      output: { lucky: run.interrupts[0].value.lucky, first: false, second: null },
    });
    expect([made.shop.received('refund').length, made.model.requests.length]).toEqual([2, 1]);
  });
});

test('a retry keeps the write, takes what failed afresh, and shows on the run', async () => {
  const source = `export default only(${node(`
    const { content } = await task.call('shop_lookup', { order_id: 'o1' });
    await task.call('shop_refund', { order_id: 'o1', amount: content.amount });
    await task.call('shop_note', { attempt: task.attempt });
    return { output: task.attempt };`)}, { retryPolicy });`;
  const { api, shop } = await embedWorkflow(source, { tools: { ...tools, shop_note: { errors: 'no_effect' } } });
  shop.on.lookup = (args) => answerWith({ ...args, amount: shop.calls.length });
  shop.on.note = (args) => (args.attempt < 3 ? toolError('Busy.') : answerWith(args));
  expect(await api.chat('Go.')).toMatchObject({
    output: 3,
    retries: { work: 2 },
    errors: [1, 2].map((attempt) => ({ node: 'work', attempt, message: 'shop_note failed: Busy.' })),
  });
  expect(shop.calls.map(({ name }) => name)).toEqual(['lookup', 'refund', 'note', 'note', 'note']);
  shop.on.note = () => toolError('Closed.');
  expect(await api.chat('Go.')).toMatchObject({
    status: 'failed',
    error: { code: 'tool_error' },
    retries: { work: 2 },
  });
});

test('a retry does not send a write again, even in other words, after an error that may have come after its effect', async () => {
  const source = `export default only(${node(`await task.call('shop_note', { attempt: task.attempt });`)}, { retryPolicy });`;
  const { api, shop } = await embedWorkflow(source);
  shop.on.note = () => toolError('Saved, but the mailer is down.');
  expect(await api.chat('Go.')).toMatchObject({ status: 'failed', error: { code: 'tool_error', outcome: 'unknown' } });
  expect(shop.received('note')).toEqual([{ attempt: 1 }]);
});

test('a subgraph is not started anew when the node around it is retried, and can interrupt', async () => {
  const source = `
    const inner = new StateGraph(State)
      .addNode('pay', ${node(`await ${REFUND(5)}; return {};`)})
      .addNode('check', ${node(`if (task.attempt === 1) throw new Error('Not yet.'); return { output: interrupt('Sure?') };`)})
      .addEdge(START, 'pay').addEdge('pay', 'check').compile();
    export default only(inner, { retryPolicy });`;
  const { api, shop } = await embedWorkflow(source, { tools });
  const run = await api.chat('Go.');
  expect(run.errors.map(({ node: name }) => name)).toEqual(['work/check', 'work']);
  expect(await resume(api, run, 'yes')).toMatchObject({ status: 'completed', output: 'yes' });
  expect(shop.received('refund')).toHaveLength(1);
});

test('a node that catches everything still waits for its approval', async () => {
  const source = `export default only(${node(`
    try { await ${REFUND(300)}; return { reply: 'Paid.' }; }
    catch (error) { await task.call('shop_note', {}).catch(() => {}); return { reply: error.code }; }`)})
    .addNode('after', ${node(`await task.call('shop_lookup', { order_id: state.reply }); return {};`)}).addEdge('work', 'after');`;
  const { api, shop } = await embedWorkflow(source, { free });
  for (const [decision, reply] of [
    ['approve', 'Paid.'],
    ['reject', 'approval_rejected'],
  ]) {
    shop.calls.length = 0;
    const run = await api.chat('Go.', { user_id: decision });
    expect([run.status, shop.calls, run.errors]).toEqual(['waiting', [], []]);
    await api.decide(run.approvals[0].id, decision);
    expect((await api.until(run, 'completed')).reply).toBe(reply);
    expect(shop.received('lookup')).toEqual([{ order_id: reply }]);
  }
});

test('concurrent calls in a node replay in their places, whichever ended first', async () => {
  const source = `export default only(${node(`
    await Promise.all(['slow', 'quick'].map(async (order_id) => {
      await task.call('shop_lookup', { order_id });
      await task.call('shop_note', { order_id });
    }));
    return { output: interrupt('Done?') };`)});`;
  const { api, shop } = await embedWorkflow(source, { tools });
  shop.on.lookup = (args) =>
    new Promise((resolve) => setTimeout(resolve, args.order_id === 'slow' ? 80 : 0, answerWith(args)));
  expect(await resume(api, await api.chat('Go.'), 1)).toMatchObject({ status: 'completed' });
  expect(shop.calls).toHaveLength(4);
});

test('parallel branches wait together, and each interrupt is answered by its id and checked by its schema', async () => {
  const source = `
    const Votes = Annotation.Root({ message: Annotation(), output: Annotation({ reducer: (all, one) => ({ ...all, ...one }) }) });
    export default new StateGraph(Votes)
      .addNode('vote', ({ who }) => ({ output: { [who]: interrupt(who, { responseSchema: z.boolean() }) } }))
      .addConditionalEdges(START, () => ['ann', 'bob'].map((who) => new Send('vote', { who })));`;
  const { api } = await embedWorkflow(source);
  const run = await api.chat('Vote.');
  const idOf = (who) => ({ interrupt_id: run.interrupts.find(({ value }) => value === who).id });
  expect((await resume(api, run, true)).errors[0].path).toBe('interrupt_id');
  expect((await resume(api, run, 'yes', idOf('bob'))).errors[0].path).toBe('value');
  expect((await resume(api, run, false, idOf('bob'))).interrupts).toMatchObject([{ value: 'ann' }]);
  expect((await resume(api, run, true, idOf('ann'))).output).toEqual({ ann: true, bob: false });
});

test('a replay with other arguments fails the run, even if the node catches that', async () => {
  const source = `export default only(${node(`await ${REFUND('1 + Math.random()')}.catch(() => {}); interrupt('Go on?'); await task.call('shop_note', {}); return {};`)});`;
  const { api, shop } = await embedWorkflow(source, { tools });
  expect(await resume(api, await api.chat('Go.'), 1)).toMatchObject({
    status: 'failed',
    error: { code: 'replay_diverged' },
  });
  expect(shop.calls).toHaveLength(1);
});

test("an author's key makes a call once in a run, wherever it stands", async () => {
  const pay = node(
    `await task.call('shop_refund', { order_id: 'o1', amount: 5 }, { key: 'pay' }); return { value: (state.value ?? 0) + 1 };`,
  );
  const { api, shop } = await embedWorkflow(
    `export default only(${pay}).addConditionalEdges('work', ({ value }) => (value < 3 ? 'work' : END));`,
    { tools },
  );
  const { states } = (await api.get(`/runs/${(await api.chat('Go.')).run_id}/history?limit=3`)).body;
  expect(states.map(({ values, next }) => [values.value, next])).toEqual([
    [3, []],
    [2, ['work']],
    [1, ['work']],
  ]);
  expect(shop.calls).toHaveLength(1);
});

test('a run whose node is gone from the graph fails and says so', async () => {
  const { api, home, change } = await embedWorkflow(`export default only(() => ({ output: interrupt('?') }));`);
  const run = await api.chat('Go.');
  await api.close();
  change(`export default new StateGraph(State).addNode('other', () => ({ reply: 'New.' })).addEdge(START, 'other');`);
  const next = withRuns(await embedTaskward(home));
  expect((await resume(next, run, 1)).error).toMatchObject({
    code: 'graph_changed',
    message: expect.stringContaining('at work'),
  });
  expect((await next.chat('Again.', { state_id: run.state_id })).reply).toBe('New.');
});

test("state keeps its types across a wait, which stops the task's clock, and a later run gives no stale reply", async () => {
  const source = `export default only(({ message }) => (message === 'Quiet.' ? {} : { value: { id: 9007199254740993n, at: new Date(5), set: new Set([1n]) } }))
    .addNode('show', ({ message, value }) => (message === 'Quiet.' ? {} : (interrupt('?'), { reply: 'Here.', output: [value.id, value.at.getTime(), value.set.has(1n)] })))
    .addEdge('work', 'show');`;
  const clock = movableClock();
  const api = withRuns(await embedTaskward((await workflowProject(source)).home, { clock }));
  const run = await api.chat('Go.');
  clock.advance(86_400_000);
  expect((await resume(api, run, 1)).output).toEqual([9007199254740993n, 5, true]);
  const { status, reply, output } = await api.chat('Quiet.', { state_id: run.state_id });
  expect([status, reply, output]).toEqual(['completed', undefined, undefined]);
});

test('a message that a node edits in place is saved as it now is', async () => {
  const source = `const edit = (change) => ({ messages }) => (change(messages[0]), { messages: [messages[0]] });
    export default new StateGraph(MessagesAnnotation).addSequence({
      text: edit((message) => (message.content = 'Edited.')),
      add: edit((message) => (message.additional_kwargs.seen = [1])),
      push: edit((message) => message.additional_kwargs.seen.push(2)),
      date: edit((message) => (message.additional_kwargs.seen = new Date(0))),
      later: edit((message) => message.additional_kwargs.seen.setTime(1000)),
    }).addEdge(START, 'text');`;
  const { api } = await embedWorkflow(source);
  const { states } = (await api.get(`/runs/${(await api.chat('Go.')).run_id}/history?limit=6`)).body;
  const saved = states.map(({ values }) => values.messages[0]).reverse();
  expect(saved.map(({ content, additional_kwargs }) => [content, additional_kwargs.seen])).toEqual([
    ['Go.', undefined],
    ['Edited.', undefined],
    ['Edited.', [1]],
    ['Edited.', [1, 2]],
    ['Edited.', '1970-01-01T00:00:00.000Z'],
    ['Edited.', '1970-01-01T00:00:01.000Z'],
  ]);
});

test('a run goes on with its `DeltaChannel` and its finished branch, though a node that it has passed is gone', async () => {
  const graph = (first) => `import { DeltaChannel } from '@langchain/langgraph';
    const log = new DeltaChannel((all, writes) => [...all, ...writes], { initialValueFactory: () => [] });
    export default new StateGraph({ channels: { log, message: null, value: null, output: null } })
      .addNode('${first}', () => ({ log: 'a' })).addNode('fork', () => ({ log: 'b' }))
      .addNode('quick', () => ({ value: '${first}' })).addNode('slow', () => ({ log: interrupt('?') }))
      .addNode('last', ({ log, value }) => ({ output: [log, value] }))
      .addEdge(START, '${first}').addEdge('${first}', 'fork').addEdge('fork', 'quick').addEdge('fork', 'slow')
      .addEdge(['quick', 'slow'], 'last');`;
  const { api, home, change } = await embedWorkflow(graph('old'));
  const run = await api.chat('Go.');
  await api.close();
  change(graph('new'));
  const next = withRuns(await embedTaskward(home));
  expect(await resume(next, run, 'c')).toMatchObject({ status: 'completed', output: [['a', 'b', 'c'], 'old'] });
});

test('messages carry over between runs, are stored once, and go when the user is erased', async () => {
  const source = `export default new StateGraph(MessagesAnnotation)
    .addNode('talk', ({ messages }) => ({ messages: [{ role: 'assistant', content: messages.length + ' ' + 'word '.repeat(400) }] }))
    .addEdge(START, 'talk').addConditionalEdges('talk', ({ messages }) => (messages.length % 20 ? 'talk' : END));`;
  const { api, home } = await embedWorkflow(source);
  const { state_id } = await api.chat('Go.');
  expect((await api.chat('More.', { state_id })).reply).toMatch(/^39 word/);
  const [{ bytes }] = await home.sql('select sum(length(body)) as bytes from checkpoints');
  expect(bytes).toBeLessThan(40 * 3000);
  expect(await home.sql('select channel from checkpoint_writes')).toEqual([]);
  await api.delete('/users/ann');
  for (const table of ['runs', 'checkpoints', 'checkpoint_writes'])
    expect(await home.sql(`select 1 from ${table}`)).toEqual([]);
});

test('nodes extract, declare intents, search and remember', async () => {
  const source = `export default only(${node(`
    const known = await task.recall();
    const { value } = await task.extract(z.object({ phone: z.string() }), { prompt: task.message });
    await task.remember(value);
    const { prompt } = await task.intent('look');
    const [hit] = await task.search('toner');
    return { output: { known, prompt, found: hit.document_id } };`)});`;
  const reply = '{"phone":"138****1234"}';
  const { api, model } = await embedWorkflow(source, {
    script: [reply, reply],
    free: { intents: { look: { prompt: 'Look.' } } },
  });
  await api.post('/knowledge', { documents: [{ id: 'd1', title: 'Toner', text: 'Shake the toner.' }] });
  expect((await api.chat('I am on 13812341234.')).output).toEqual({ known: {}, prompt: 'Look.', found: 'd1' });
  expect((await api.chat('Still 13812341234.')).output.known).toEqual({ phone: '13812341234' });
  expect(model.requests[0].text).not.toContain('13812341234');
});

test.each([
  ['export const nothing = 1;', 'must export a LangGraph StateGraph'],
  ['syntax error', 'cannot be used'],
])('a module that is no workflow stops the start: %s', async (source, words) => {
  const home = await project({ task_types: { free: { workflow: 'graph.mjs' } } }, { files: { 'graph.mjs': source } });
  await expect(embedTaskward(home)).rejects.toThrow(words);
});

test('a node is told which arguments a person changed', async () => {
  const { api, shop } = await embedWorkflow(
    `export default only(async (_, config) => ({ output: await taskOf(config).call('shop_note', { to: 'bob', amount: 240 }) }));`,
    { free: { rules: [{ tools: ['shop_note'], approve_if: true }] } },
  );
  const run = await api.chat('Go.');
  const args = { to: 'bob', amount: 150 };
  await api.post(`/approvals/${run.approvals[0].id}`, { decision: 'approve', args });
  expect((await api.until(run, 'completed')).output.editedArgs).toEqual({ amount: 150 });
  expect(shop.received('note')).toEqual([args]);
});
