import { expect, test } from 'vitest';
import { answerWith, BOSS, HELPDESK, helpDesk, startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward } from '../../support/taskward.ts';

const CONTEXT = { order_id: '13512345678', phone: '13800001234', other: 'or 13899991234', address: '1 Elm Road' };
const free = {
  context: { type: 'object', properties: { order_id: {}, phone: {}, address: { 'x-sensitive': true } } },
  intents: { call: { prompt: 'Ring {{ context.phone }} about {{ context.order_id }}.' } },
};

describeStores('masks', (store) => {
  test('a model is shown masks, and tools and rules get the values behind them, even after a restart', async () => {
    const shop = await startShop();
    const rules = [{ name: 'own', tools: ['shop_note'], require: 'args.to == task.context.phone' }];
    const first = await embedTaskward(helpDesk(shop, { free: { ...free, rules } }), { store });
    const { id } = await first.open('free', CONTEXT);
    const { prompt } = (await first.task(id).intent('call')).body;
    expect(prompt).toContain('Ring 138****1234 about 13512345678.');
    expect(prompt).toContain('"other":"or 138****1234#2","address":"[address***]"');
    await first.close();

    const second = await embedTaskward(first.project);
    const task = second.task(id);
    expect((await task.intent('call')).body.prompt).toBe(prompt);
    const masked = { to: '138****1234', text: ['**Try** 138****1234#2 at [address***]. ***Now***'] };
    const real = { to: '13800001234', text: ['**Try** 13899991234 at 1 Elm Road. ***Now***'] };
    expect((await task.call('shop_note', masked, { tool_call_id: 'c' })).body.content).toEqual(real);
    expect((await task.call('shop_note', real, { tool_call_id: 'c' })).status).toBe(200);

    const unresolved = { status: 400, code: 'unresolved_mask', errors: [{ path: 'to' }] };
    expect((await task.call('shop_note', { to: '139****1234' })).body).toMatchObject(unresolved);
    expect((await (await second.open('free')).call('shop_note', masked)).body.code).toBe('unresolved_mask');
    expect((await second.call('shop_note', masked)).body).toMatchObject(unresolved);
    expect(shop.received('note')).toEqual([real]);

    await task.intent('call', { to: '138****1234#2' });
    expect((await task.read()).params).toEqual({ to: '13899991234' });
  });
});

test('the audit is masked, and a role that may see it unmasked leaves a record', async () => {
  const shop = await startShop();
  shop.on.refund = ({ amount }) => answerWith({ amount, payee: 'Ann Lee', card: '4111111111111111' });
  const config = helpDesk(shop, { free });
  config.roles.supervisor.unmask = ['free'];
  config.tools = { shop_refund: { output_schema: { properties: { payee: { 'x-sensitive': true } } } } };
  const taskward = await embedTaskward(config);
  const task = await taskward.as(HELPDESK).open('free', CONTEXT);
  await task.intent('call');
  const args = { order_id: CONTEXT.order_id, amount: 13812341234 };
  await task.call('shop_refund', args);

  const secrets = /13800001234|13899991234|Elm Road|Ann Lee|4111111111111111/g;
  for (const after of [0, 2])
    expect((await taskward.get(`/audit/${task.id}?after=${after}`)).text).not.toMatch(secrets);
  expect((await task.events('call.started'))[0].data.args).toEqual(args);

  const path = `/audit/${task.id}?unmasked=true`;
  for (const secret of [HELPDESK, task.token]) expect((await taskward.as(secret).get(path)).status).toBe(403);
  expect(new Set((await taskward.as(BOSS).get(path)).text.match(secrets)).size).toBe(5);
  expect(await task.events('audit.unmasked')).toMatchObject([{ actor: 'key:boss' }]);
});

test('what a schema marks stays masked in the audit while its server is away', async () => {
  const tools = `export const find = { effect: 'read', run: () => ({ who: 'Ann Lee' }),
    output: { type: 'object', properties: { who: { type: 'string', 'x-sensitive': true } } } };`;
  const config = { servers: { crm: { module: './tools.mjs' } }, task_types: { t: { tools: ['*'] } } };
  const taskward = await embedTaskward(config, { files: { 'tools.mjs': tools } });
  const task = await taskward.open('t');
  expect((await task.call('crm_find')).body.content).toEqual({ who: 'Ann Lee' });
  await taskward.close();
  expect((await taskward.project.cli(['audit', task.id])).stdout).toContain('{"who":"[who***]"}');
});

test('errors and logs are masked', async () => {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop, { free }));
  const task = await taskward.open('free', CONTEXT);
  expect((await task.intent('1 Elm Road')).body.detail).toContain('[address***]');
  expect((await task.call('13800001234')).body.detail).toContain('138****1234');
  expect((await taskward.get('/state/ann@example.com')).body.detail).toBe('There is no task a***@example.com.');

  const err = Object.assign(new Error('No user 13800001234'), { request: { password: 'abc' } });
  err.request.error = err;
  taskward.gateway.log.child({ server: 'shop' }).error({ err, to: 'ann@example.com' }, `Sent ${HELPDESK}.`);
  expect(JSON.parse(taskward.output().trim().split('\n').at(-1))).toMatchObject({
    err: { message: 'No user 138****1234', request: { password: '[secret***]' } },
    to: 'a***@example.com',
    msg: 'Sent [secret***].',
  });
  expect(taskward.output()).not.toContain('13800001234');
});

test('a value that is extracted from a reply to a masked prompt is the real one', async () => {
  const output = { type: 'object', required: ['phone'], properties: { phone: { type: 'string', pattern: '^\\d+$' } } };
  const taskward = await embedTaskward({ task_types: { t: { intents: { read: { output } } } } });
  const task = await taskward.open('t');
  await task.intent('read', { said: 'Ring 13800001234' });
  const { body } = await taskward.post('/extract', { state_id: task.id, text: '{"phone": "138****1234"}' });
  expect(body).toMatchObject({ _status: 'complete', value: { phone: '13800001234' } });
});
