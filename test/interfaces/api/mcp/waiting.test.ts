import { setTimeout as sleep } from 'node:timers/promises';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { expect, onTestFinished, test } from 'vitest';
import { HELPDESK, helpDesk, startShop } from '../../../support/shop.ts';
import { ADMIN, describeStores, embedTaskward, project } from '../../../support/taskward.ts';
import { serveJobs } from './serve-jobs.ts';
import { asking, form, say, SESSIONS, STATELESS } from './serve.ts';
import { connect, connectByHand, messagesOf, REVISIONS, startBehindGateway } from './support.ts';

const large = [{ tools: ['shop_refund'], approve_if: 'args.amount > 200.0' }];
const refund = { order_id: 'A-1', amount: 300 };
const approve = (taskward, id, decision = 'approve') => taskward.post(`/approvals/${id}`, { decision });

test.each(REVISIONS)(
  'on %s, a hold is no error to a client that checks output schemas, whatever their shape',
  async (revision) => {
    const paid = {
      type: 'object',
      properties: { paid: { type: 'number' } },
      required: ['paid'],
      additionalProperties: false,
    };
    const schemas = {
      none: undefined,
      strict: paid,
      referred: { type: 'object', $ref: '#/$defs/paid', $defs: { paid } },
      either: { type: 'object', oneOf: [paid, { required: ['queued'] }], minProperties: 1 },
      unmovable: { type: 'object', allOf: [paid], properties: { again: { $ref: '#/allOf/0' } } },
      free: paid,
    };
    const run = () => ({ ...say('Paid.'), structuredContent: { paid: 3 } });
    const tools = Object.fromEntries(
      Object.entries(schemas).map(([name, outputSchema]) => [name, { outputSchema, run }]),
    );
    const { taskward } = await startBehindGateway(
      STATELESS,
      { tools },
      { rules: [{ approve_if: 'true', tools: ['up_{none,strict,referred,either,unmovable}'] }] },
    );
    const client = await connect(taskward, revision);
    const listed = (await client.listTools()).tools;
    expect(listed.find(({ name }) => name === 'up_free').outputSchema).toEqual(paid);
    expect(listed.at(-1).name).toBe('task_wait');

    for (const name of Object.keys(schemas).slice(0, -1)) {
      const held = await client.call(`up_${name}`);
      expect([name, held.isError ?? false, held.content[0].text]).toEqual([
        name,
        name === 'unmovable',
        expect.stringContaining('task_wait'),
      ]);
      const approval_id = held._meta['taskward/approval_id'];
      const [waited] = await Promise.all([client.call('task_wait', { approval_id }), approve(taskward, approval_id)]);
      expect(waited).toMatchObject({ structuredContent: { paid: 3 }, _meta: { 'taskward/status': 'success' } });
    }
  },
);

test.each([
  ['a rule', { rules: large }],
  ['a limit', { limits: { payout: { tools: ['shop_refund'], sum: 'args.amount', max: 100, over: 'approve' } } }],
  ['untrusted content', { tools: { shop_track: { untrusted: true } } }],
])('a hold for %s is no error either, and can be waited for', async (_cause, config) => {
  const taskward = await embedTaskward(helpDesk(await startShop(), config));
  const client = await connect(taskward, STATELESS);
  expect(await client.toolNames()).toContain('task_wait');
  const held = await client.call('shop_refund', refund);
  expect([held.isError, held.structuredContent]).toEqual([undefined, { taskward_pending: held.content[0].text }]);
});

test('task_wait is listed once the config can hold a call, and works in an automatic task', async () => {
  const shop = await startShop();
  const config = {
    servers: { shop: { url: shop.url } },
    task_types: { desk: { tools: ['shop_lookup'] } },
    keys: { app: { secret: HELPDESK, role: 'app' } },
    roles: { app: { task_types: ['desk'], tools: ['*'], auto_task: 'desk' } },
  };
  const taskward = await embedTaskward(config);
  const [client, other] = await Promise.all(
    ['one', 'two'].map((id) =>
      connect(taskward, SESSIONS, { secret: HELPDESK, headers: { 'taskward-conversation': id } }),
    ),
  );
  expect(await client.toolNames()).toEqual(['shop_lookup']);
  taskward.project.configure({
    ...config,
    task_types: { desk: { tools: ['shop_lookup'], rules: [{ confirm_if: 'true' }] } },
  });
  await expect.poll(() => client.heard('tools/list_changed')).toHaveLength(1);
  expect(await client.toolNames()).toEqual(['shop_lookup', 'task_wait']);

  const held = await client.call('shop_lookup', { order_id: 'A-1' });
  expect(held.isError).toBeUndefined();
  const approval_id = held._meta['taskward/approval_id'];
  expect((await other.call('task_wait', { approval_id })).isError).toBe(true);
  const [waited] = await Promise.all([client.call('task_wait', { approval_id }), approve(taskward, approval_id)]);
  expect(waited.structuredContent).toEqual({ order_id: 'A-1' });
});

test.each([
  ['is reworded', (args) => ({ name: 'up_pay', arguments: args })],
  ['goes through search mode', (args) => ({ name: 'tool_call', arguments: { name: 'up_pay', arguments: args } })],
  ['follows a confirmation', (args) => ({ name: 'up_pay', arguments: args }), [{ confirm_if: true }]],
])('a retry that %s is asked the question that its first call waits on', async (_how, callOf, rules) => {
  const offer = { tools: { pay: asking([{ sure: form('Sure?') }]) } };
  const config = { tools: { up_pay: { identity: ['order'] } }, mcp: { search_above: 10 }, rules };
  const { up, taskward } = await startBehindGateway(STATELESS, offer, config);
  const { send } = await connectByHand(taskward, STATELESS, { capabilities: { elicitation: {} } });
  const pay = async (note, more) =>
    (await messagesOf(send(1, 'tools/call', { ...callOf({ order: 1, note }), ...more })))[0].result;
  const first = await pay('first');
  const confirmation = { action: 'accept', content: { confirm: true } };
  if (rules) await pay('first', { requestState: first.requestState, inputResponses: { confirmation } });
  const { requestState } = await pay('reworded');
  const inputResponses = { sure: { action: 'accept', content: { name: 'Ann' } } };
  expect((await pay('reworded', { requestState, inputResponses })).content[0].text).toContain('Ann');
  expect(up.received('tools/call').map(({ params }) => params.arguments.note)).toEqual(['first', 'first']);
});

/** The official client's side of the tasks extension. */
async function connectWithTasks({ url }, secret = ADMIN, capabilities = {}) {
  const tasks = new TasksClientExtension();
  const client = new Client(
    { name: 'test', version: '1.0.0' },
    { capabilities, versionNegotiation: { mode: 'auto' }, extensions: [tasks] },
  );
  const requestInit = { headers: { authorization: `Bearer ${secret}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit }));
  onTestFinished(() => client.close());
  await client.listTools();
  return Object.assign(tasks, {
    start: async (name, args = {}) => (await tasks.callTool({ name, arguments: args })).task,
    end: ({ taskId }, onUpdate) => tasks.waitFor(taskId, { pollIntervalMs: 20, onUpdate }),
  });
}

describeStores('the tasks extension', (store) => {
  test('gives a handle on a held call, which outlives a restart and serves only its own credential', async () => {
    const shop = await startShop();
    const home = await project(helpDesk(shop, { free: { rules: large } }), { store });
    const first = await embedTaskward(home);
    const { token, id } = await first.as(HELPDESK).open('free', { order_id: 'A-1' });
    const handle = await (await connectWithTasks(first, token)).start('shop_refund', refund);
    expect(handle).toMatchObject({ status: 'working', statusMessage: expect.stringContaining('approval') });
    await first.close();

    const second = await embedTaskward(home);
    await expect((await connectWithTasks(second)).get(handle.taskId)).rejects.toMatchObject({ code: -32602 });
    const [approval] = (await second.get('/approvals')).body.approvals;
    const [ended] = await Promise.all([
      (await connectWithTasks(second, token)).end(handle),
      approve(second, approval.id),
    ]);
    expect(ended).toMatchObject({ status: 'completed', result: { structuredContent: refund } });
    expect((await second.task(id).call('shop_refund', refund)).body.code).toBe('repeated_call');
  });
});

test('a cancelled hold is never sent, a rejected one is an error result, and a cancelled write runs to its end', async () => {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop, { rules: large }));
  const tasks = await connectWithTasks(taskward);
  const open = async () => (await taskward.get('/approvals')).body.approvals;

  const cancelled = await tasks.start('shop_refund', refund);
  await tasks.cancel(cancelled.taskId);
  expect([(await tasks.end(cancelled)).status, await open()]).toEqual(['cancelled', []]);
  const rejected = await tasks.start('shop_refund', refund);
  await approve(taskward, (await open())[0].id, 'reject');
  expect(await tasks.end(rejected)).toMatchObject({ status: 'completed', result: { isError: true } });
  expect(shop.calls).toEqual([]);

  expect((await tasks.callTool({ name: 'shop_note', arguments: {} })).kind).toBe('result');
  const release = shop.hold('note');
  const slow = await tasks.start('shop_note', { n: 1 });
  await tasks.cancel(slow.taskId);
  release();
  expect(await tasks.end(slow)).toMatchObject({ status: 'completed', result: { structuredContent: { n: 1 } } });
});

test('each round of a slow call’s questions comes under keys of its own', async () => {
  const ask = asking([{ name: form('First?') }, { name: form('Second?') }]);
  const tools = {
    survey: async (args, context) => (context.requestState() || (await sleep(1200)), ask(args, context)),
  };
  const { taskward } = await startBehindGateway(STATELESS, { tools });
  const tasks = await connectWithTasks(taskward, ADMIN, { elicitation: {} });
  const keys = new Set();
  const ended = await tasks.end(await tasks.start('up_survey'), async ({ taskId, inputRequests = {} }) => {
    for (const [key, { params }] of Object.entries(inputRequests))
      if (keys.add(key)) await tasks.update(taskId, { [key]: { action: 'accept', content: { name: params.message } } });
  });
  expect([keys.size, ended.result.content[0].text]).toEqual([2, expect.stringContaining('Second?')]);
});

test('a server’s own task is one journalled call, also over REST, and one that fails may have run', async () => {
  const signals = [];
  const job = (work, annotations) => ({ annotations, run: (_args, _context, asTask) => asTask(work) });
  const jobs = await serveJobs({
    pay: job(() => sleep(150, say('Paid.'))),
    crash: job(() => Promise.reject(new Error('Out of disk.'))),
    scan: job(({ signal }) => new Promise(() => signals.push(signal)), { readOnlyHint: true }),
  });
  onTestFinished(jobs.close);
  const taskward = await embedTaskward({ servers: { jobs: { url: jobs.url } } });
  const { body } = await taskward.call('jobs_pay');
  expect(body).toMatchObject({ status: 'success', content: [{ text: 'Paid.' }] });
  expect((await taskward.task(body.audit_id).events()).map(({ type }) => type)).toEqual([
    'call.started',
    'call.finished',
  ]);

  const tasks = await connectWithTasks(taskward);
  expect(await tasks.end(await tasks.start('jobs_crash'))).toMatchObject({
    status: 'failed',
    error: { data: { outcome: 'unknown' } },
  });
  const scan = await tasks.start('jobs_scan');
  await tasks.cancel(scan.taskId);
  expect((await tasks.end(scan)).status).toBe('cancelled');
  await expect.poll(() => signals[0].aborted).toBe(true);
});
