import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { say, serve, SESSIONS, STATELESS, text } from '../../interfaces/api/mcp/serve.ts';
import { connect } from '../../interfaces/api/mcp/support.ts';
import { placesHolding } from '../../support/privacy.ts';
import { madeUp, masksIn, noise, PASSWORD, privateKey, TOKEN } from '../../support/secrets.ts';
import { answerWith, BOSS, HELPDESK, helpDesk, RIVAL, startShop } from '../../support/shop.ts';
import {
  ADMIN,
  describeStores,
  embedTaskward,
  movableClock,
  ROOT,
  tempDir,
  receiptsStored,
} from '../../support/taskward.ts';

const MODEL = { from_model: true };
const LOOKUP = ['shop_lookup', { order_id: 'o1' }];

/** A help desk whose lookup gives a password, and whose other tools echo their arguments. */
async function deskWithSecret(settings = {}, options) {
  const shop = await startShop();
  shop.on.lookup = ({ order_id }) => answerWith({ order_id, password: PASSWORD });
  const config = helpDesk(shop, settings);
  config.servers.other = { url: shop.url };
  config.task_types.free.tools = ['*'];
  Object.assign(config.roles.support, { tools: ['*'], direct_tools: ['*'] });
  const taskward = await embedTaskward(config, options);
  const desk = taskward.as(HELPDESK);
  const task = await desk.open('free', { order_id: 'o1' });
  const model = taskward.as(task.token).task(task.id);
  const { body } = await model.call(...LOOKUP, { tool_call_id: 'first' });
  return { shop, taskward, desk, task, model, mask: body.content.password };
}

test('a file that a model reads, edits and writes back keeps its secrets, in a task or outside any', async () => {
  const dir = realpathSync(tempDir());
  const args = [join(ROOT, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js'), dir];
  const taskward = await embedTaskward({
    servers: { files: { command: process.execPath, args } },
    task_types: { t: { tools: ['*'], intents: { go: {} } } },
  });
  const task = await taskward.open('t', { phone: '13800001234' });
  await task.intent('go');
  const key = privateKey();
  const lookalikes = '# Shown as [secret***], a***@example.com, 4111********1111 or [secret***:abcdefghijklmnop]';
  const named = `PASSPHRASE=open sesame\n${JSON.stringify(JSON.stringify({ name: 'API_KEY', value: 'a"b\\c sesame' }))}`;
  const file = `${lookalikes}\nTOKEN=${TOKEN}\nURL=postgres://app:${PASSWORD}@db/shop\nKEY="${key}"\n${named}\nPORT=1\n`;

  for (const secret of [task.token, undefined]) {
    const client = await connect(taskward, secret ? SESSIONS : STATELESS, { secret });
    await client.listTools();
    const [path, copy] = [join(dir, '.env'), join(dir, 'copy')];
    writeFileSync(path, file);
    const read = await client.call('files_read_text_file', { path });
    const { content } = read.structuredContent;
    expect(read.content).toEqual([text(content)]);
    expect(content).toContain('[secret***], a***@example.com, 4111********1111');

    const tokenLine = content.split('\n')[1];
    const edits = [
      { oldText: tokenLine, newText: `GITHUB_${tokenLine}` },
      { oldText: 'PORT=1', newText: 'PORT=2' },
    ];
    const edited = await client.call('files_edit_file', { path, edits });
    expect(readFileSync(path, 'utf8')).toBe(file.replace('TOKEN=', 'GITHUB_TOKEN=').replace('PORT=1', 'PORT=2'));
    await client.call('files_write_file', { path, content: `${content}DEBUG=1\n` });
    expect(readFileSync(path, 'utf8')).toBe(`${file}DEBUG=1\n`);

    const password = /app:(.*)@/.exec(content)[1];
    await client.call('files_write_file', { path: copy, content: `x${password}x` });
    const echoed = await client.call('files_read_text_file', { path: copy });
    expect(echoed.structuredContent.content).toBe(`x${password}x`);
    for (const hidden of [TOKEN, PASSWORD, 'sesame', ...key.split('\n').slice(1, -1)])
      expect(JSON.stringify([read, edited])).not.toContain(hidden);

    const miscopied = [password.replace(/.]$/, 'z]'), password.replace(/.{8}]$/, ']'), password.slice(1, -1)];
    const inUrl = encodeURIComponent(password);
    for (const wrong of [...miscopied, password.replaceAll('*', '\\*'), inUrl, inUrl.replaceAll('*', '%2A')]) {
      const refused = await client.call('files_write_file', { path, content: content.replace(password, wrong) });
      expect(refused._meta['taskward/problem'].code).toBe('unresolved_mask');
    }
    expect(readFileSync(path, 'utf8')).toBe(`${file}DEBUG=1\n`);
  }
});

describeStores('the mask of a secret', (store) => {
  test('works for one key, user and server, after a restart, until its user is erased', async () => {
    const { shop, taskward: first, mask } = await deskWithSecret({}, { store });
    expect(masksIn(mask)).toEqual([mask]);
    await first.close();
    const taskward = await embedTaskward(first.project);
    const desk = taskward.as(HELPDESK);
    const note = { text: `Use ${mask}.` };

    const later = await desk.open('free');
    expect((await later.call('shop_note', note, MODEL)).body.content).toEqual(note);
    expect((await desk.call('shop_note', note, { user_id: 'ann', ...MODEL })).body.content).toEqual(note);
    const refused = [
      await later.call('other_note', note),
      await desk.call('shop_note', note),
      await (await desk.open('free', {}, { user_id: 'bob' })).call('shop_note', note),
      await (await taskward.as(RIVAL).open('free')).call('shop_note', note),
    ];
    expect(refused.map(({ body }) => body.code)).toEqual(refused.map(() => 'unresolved_mask'));
    expect(shop.received('note')).toEqual([1, 2].map(() => ({ text: `Use ${PASSWORD}.` })));

    const tokens = Array.from({ length: 300 }, (_, index) => `ghp_${noise(index, 36)}`);
    shop.on.track = () => answerWith({ tokens });
    const many = await later.call('shop_track', { tracking_number: 'SF123456789CN' }, MODEL);
    expect((await later.call('shop_note', many.body.content)).body.content).toEqual({ tokens });

    await taskward.delete('/users/ann');
    expect(await placesHolding(taskward.project, PASSWORD)).toEqual([]);
    expect(await taskward.project.sql('select * from masks')).toEqual([]);
    expect((await (await desk.open('free')).call('shop_note', note)).body.code).toBe('unresolved_mask');
  });
});

test('a mask ends with the retention of its journal', async () => {
  const clock = movableClock();
  const { taskward, desk, task, mask } = await deskWithSecret({ retention: '1d' }, { clock });
  await desk.delete(`/state/${task.id}`);
  await receiptsStored(taskward);
  clock.advance(2 * 86_400_000);
  await expect.poll(taskward.output).toContain('Retention removed');
  expect((await desk.call('shop_note', { mask }, { user_id: 'ann' })).body.code).toBe('unresolved_mask');
  expect(await taskward.project.sql('select * from masks')).toEqual([]);
});

test('a program gets the raw result, and a model gets every stored or repeated answer masked', async () => {
  const tools = { other_lookup: { mask_results: false } };
  const { shop, taskward, desk, task, model, mask } = await deskWithSecret({ tools });
  const stored = `/calls/first?state_id=${task.id}`;
  expect((await task.call(...LOOKUP)).body.content.password).toBe(PASSWORD);
  expect((await desk.get(stored)).body.content.password).toBe(PASSWORD);
  expect((await model.call('other_lookup', { order_id: 'o1' })).body.content.password).toBe(PASSWORD);

  shop.on.note = () => ({ ...answerWith({ password: PASSWORD }), isError: true });
  const answers = [
    await model.call(...LOOKUP, { tool_call_id: 'first' }),
    await taskward.as(task.token).get(stored),
    await desk.get(`${stored}&from_model=true`),
    await model.call('shop_note'),
    await model.call('shop_note'),
  ];
  expect(answers.at(-1).body.code).toBe('repeated_call');
  for (const { text: answer } of answers)
    expect([answer.includes(mask), answer.includes(PASSWORD)]).toEqual([true, false]);
});

test('the audit has the masks that the model was shown, and gives its result again exactly', async () => {
  const { taskward, task, model, mask } = await deskWithSecret();
  const shown = answerWith({ order_id: 'o1', password: mask });
  await model.call(...LOOKUP, { tool_call_id: 'first' });
  await model.call('shop_note', { text: `x${mask}` });
  taskward.project.configure(readFileSync(taskward.project.file, 'utf8') + 'masking: { results: [], detect: [] }\n');
  await expect.poll(() => taskward.gateway.config.current.masking.results).toEqual([]);

  expect((await task.events('call.finished'))[0].data.result).toMatchObject(shown);
  for (const after of [0, 3])
    expect((await taskward.get(`/audit/${task.id}?after=${after}`)).text).not.toContain(PASSWORD);
  const { events } = (await taskward.get(`/audit/${task.id}?unmasked=true`)).body;
  const [first, second] = events.filter(({ type }) => type === 'result.shown');
  expect([first.data.shown, second.data.shown]).toMatchObject([shown, answerWith({ text: `x${mask}` })]);
  expect(events[first.data.of - 1].data.result.structuredContent.password).toBe(PASSWORD);
});

test('a call that would send a secret on is held, and nothing about it gives the secret away', async () => {
  const rules = [{ name: 'numeric', tools: ['shop_refund'], require: 'int(args.order_id) > 0' }];
  const settings = { tools: { shop_note: { destinations: ['to'] } }, free: { rules } };
  const { shop, taskward, task, model, mask } = await deskWithSecret(settings);
  const boss = taskward.as(BOSS);
  expect((await model.call('shop_note', { to: 'a', text: 'Hello' })).status).toBe(200);

  const held = await model.call('shop_note', { to: 'a', text: `It is ${mask}` });
  expect(held.status).toBe(202);
  const path = `/approvals/${held.body.approval_id}`;
  const view = await taskward.as(task.token).get(path);
  expect(view.body.args).toEqual({ to: 'a', text: `It is ${mask}` });
  const decided = await boss.post(path, { decision: 'approve', args: { to: 'b', text: `Now ${mask}` } });
  expect(shop.received('note').at(-1)).toEqual({ to: 'b', text: `Now ${PASSWORD}` });
  const waited = await model.call('task_wait', { approval_id: held.body.approval_id });
  expect(waited.body.content).toEqual({ to: 'b', text: `Now ${mask}` });

  const refusals = [
    await model.call('shop_refund', { order_id: mask, amount: 1 }),
    await model.call('shop_track', { tracking_number: mask }),
  ];
  expect(refusals.map(({ body }) => body.code)).toEqual(['rule_refused', 'invalid_arguments']);
  const audit = await taskward.as(task.token).get(`/audit/${task.id}`);
  for (const { text: answer } of [held, view, decided, waited, ...refusals, audit])
    expect(answer.toLowerCase()).not.toContain(PASSWORD.slice(0, 8).toLowerCase());
});

test('a reason that an edit brings quotes a secret only as its mask', async () => {
  const tools = { shop_note: { destinations: ['to'] }, other_lookup: { untrusted: true } };
  const rules = [{ tools: ['shop_note'], approve_if: 'true', quorum: 2 }];
  const { taskward, task, model, mask } = await deskWithSecret({ tools, free: { rules } });
  await model.call('other_lookup', { order_id: 'o2' });
  const { approval_id } = (await model.call('shop_note', { to: 'a', text: mask })).body;
  await taskward.as(BOSS).post(`/approvals/${approval_id}`, { decision: 'approve', args: { to: `b ${mask}` } });

  const { events } = (await taskward.get(`/audit/${task.id}?unmasked=true`)).body;
  const { reasons } = events.find(({ data }) => data.reopened).data;
  expect(reasons.map(({ message }) => message).join()).toContain(mask);
});

test('outside a task too, a call that would send a secret on is held, and its retry waits with it', async () => {
  const { shop, desk, mask } = await deskWithSecret({ tools: { shop_note: { destinations: ['to'] } } });
  const send = async () => (await desk.call('shop_note', { to: 'a', text: mask }, { user_id: 'ann', ...MODEL })).body;
  const { approval_id } = await send();
  expect(await send()).toMatchObject({ status: 'pending', approval_id });
  await desk.as(ADMIN).post(`/approvals/${approval_id}`, { decision: 'approve' });
  expect((await send()).content).toEqual({ to: 'a', text: mask });
  expect(shop.received('note')).toEqual([{ to: 'a', text: PASSWORD }]);
});

test('resources, prompts, errors, progress, logs and questions are masked, and output schemas are still met', async () => {
  const fields = {
    token: [TOKEN, { pattern: '^ghp_[A-Za-z0-9]{36}$' }],
    url: [`postgres://app:${PASSWORD}@db/shop`, { format: 'uri' }],
    api_key: [noise('key', 32, '0123456789abcdef'), { pattern: '^[a-f0-9]{32}$' }],
    aws: [madeUp('AKIA', 16, 'ABCDEFG234'), { maxLength: 20 }],
  };
  const pick = (index) => Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, field[index]]));
  const keys = Array.from({ length: 30 }, () => pick(0));
  const outputSchema = { type: 'object', properties: { keys: { items: { properties: pick(1) } } } };
  const up = await serve(SESSIONS, {
    tools: {
      keys: { outputSchema, run: () => answerWith({ keys }) },
      pin: {
        outputSchema: { type: 'object', properties: { passcode: { pattern: '^\\d{6}$' } } },
        run: () => answerWith({ passcode: '829461' }),
      },
      echo: (args) => say(args),
      async talk(_args, { notify, send, _meta }) {
        const message = `Using ${TOKEN}`;
        await notify({
          method: 'notifications/progress',
          params: { progressToken: _meta.progressToken, progress: 1, message },
        });
        await notify({ method: 'notifications/message', params: { level: 'info', data: message } });
        const params = { messages: [{ role: 'user', content: text(message) }], maxTokens: 9 };
        const reply = await send({ method: 'sampling/createMessage', params });
        return say(reply.content.text === message);
      },
    },
    resources: {
      'file:///env': () => ({ text: `TOKEN=${TOKEN}` }),
      'file:///broken': () => {
        throw new Error(`${TOKEN} was rejected`);
      },
    },
    templates: { 'signed://a/{key}': ({ key }) => ({ text: String(key === TOKEN) }) },
    prompts: { deploy: () => ({ messages: [{ role: 'user', content: text(`Deploy with ${TOKEN}`) }] }) },
  });
  onTestFinished(up.close);
  const taskward = await embedTaskward({ servers: { up: { url: up.url } } });
  const heard = [];
  const sample = ({ messages }) => (
    heard.push(messages),
    { role: 'assistant', model: 'm', content: messages[0].content }
  );
  const client = await connect(taskward, SESSIONS, {
    capabilities: { sampling: {} },
    answers: { 'sampling/createMessage': sample },
  });
  await client.listTools();

  const resource = await client.readResource({ uri: 'file:///env' });
  const [mask] = masksIn(resource);
  expect(await client.call('up_talk', {}, { onprogress: (progress) => heard.push(progress) })).toMatchObject(say(true));
  const error = await client.readResource({ uri: 'file:///broken' }).catch(({ message }) => message);
  const prompt = await client.getPrompt({ name: 'up_deploy' });
  const all = [resource, error, prompt, ...heard, ...client.heard('message')];
  expect(all.map(masksIn)).toEqual(Array(6).fill([mask]));
  const signed = await client.readResource({ uri: `signed://a/${mask}` });
  expect(signed.contents).toEqual([{ uri: `signed://a/${mask}`, text: 'true' }]);

  const result = await client.call('up_keys');
  expect(result.isError).toBeFalsy();
  for (const secret of [...Object.values(pick(0)), PASSWORD]) expect(JSON.stringify(result)).not.toContain(secret);
  await client.call('up_echo', result.structuredContent);
  expect(up.received('tools/call').at(-1).params.arguments).toEqual({ keys });

  const unfitting = await client.call('up_pin');
  expect(unfitting.content.at(-1).text).toMatch(/^The call succeeded.*"passcode":"\[secret/);
});

test('personal data is masked in results if the config says so, and its masks work with any server', async () => {
  const { shop, model } = await deskWithSecret({ masking: { results: ['email'] } });
  shop.on.lookup = ({ order_id }) => answerWith({ order_id, to: 'ann@example.com', password: PASSWORD });
  const { content } = (await model.call('shop_lookup', { order_id: 'o2' })).body;
  expect(content).toMatchObject({ to: expect.stringMatching(/^\[a\*{3}@example.com:\w+]$/), password: PASSWORD });
  await model.call('other_note', { to: content.to });
  expect(shop.received('note')).toEqual([{ to: 'ann@example.com' }]);
});

const HOLD_NOTES = { free: { rules: [{ tools: ['*_note'], approve_if: 'true' }] } };

test('an edit may keep the masks that its call has, and can bring in no other', async () => {
  const { shop, taskward, desk, model, mask } = await deskWithSecret({
    free: { ...HOLD_NOTES.free, intents: { go: {} } },
  });
  const edit = async ({ body }, args) =>
    (await taskward.as(BOSS).post(`/approvals/${body.approval_id}`, { decision: 'approve', args })).body;
  await model.call('shop_note', { text: mask });
  const toOther = await model.call('other_note', { text: 'Hello' });
  expect((await edit(toOther, { text: mask })).code).toBe('unresolved_mask');

  const task = await desk.open('free', { phone: '13800001234' });
  await task.intent('go');
  shop.on.lookup = () => answerWith({ order_id: 'o1', old: 'a***@example.com' });
  await task.call(...LOOKUP, MODEL);
  const held = await task.call('shop_note', { to: 'a***@example.com', text: 'Hello' });
  expect((await edit(held, { text: 'Call 138****1234' })).code).toBe('unresolved_mask');
  await edit(held, { to: 'a***@example.com', text: 'Bye' });
  expect(shop.received('note')).toEqual([{ to: 'a***@example.com', text: 'Bye' }]);
});

test("a task's token is not shown a secret that a program or a person put into a held call", async () => {
  const { taskward, task, model, mask } = await deskWithSecret(HOLD_NOTES);
  const [token, boss] = [taskward.as(task.token), taskward.as(BOSS)];
  await task.call('shop_note', { text: `Use ${PASSWORD}.` });
  expect((await token.get('/approvals')).body.approvals[0].args).toEqual({ text: `Use ${mask}.` });

  const path = `/approvals/${(await model.call('shop_note', { text: mask })).body.approval_id}`;
  await boss.post(path, { decision: 'approve', args: { text: `${mask} ${TOKEN}` } });
  expect(masksIn((await token.get(path)).body.args)).toEqual([mask, expect.any(String)]);
  expect((await boss.get(path)).text).toContain(TOKEN);
});

test("a server's protocol error is masked as its results are", async () => {
  const { shop, model, mask } = await deskWithSecret({ masking: { detect: [] } });
  shop.on.lookup = () => Promise.reject(new Error(`Neither ${PASSWORD} nor ${TOKEN} works.`));
  const { body } = await model.call('shop_lookup', { order_id: 'o2' }, { tool_call_id: 'failed' });
  expect(masksIn(body.detail)).toEqual([mask, expect.any(String)]);
  expect((await model.call('shop_lookup', { order_id: 'o2' }, { tool_call_id: 'failed' })).body.detail).toBe(
    body.detail,
  );
});
