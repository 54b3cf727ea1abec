import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { startModel } from '../../support/model.ts';
import { BOSS, HELPDESK, RIVAL } from '../../support/shop.ts';
import { describeStores, project, ROOT } from '../../support/taskward.ts';
import { command, EMAIL, PHONE, startDesk, TOKEN } from './desk.ts';
import { helpDeskModel } from './example.ts';

/** `EVAL_TASKS=200` records at least that many tasks. By default each kind of task is recorded once. */
const TASKS = Number(process.env.EVAL_TASKS ?? 1);
const TIMEOUT = 240_000 + 5000 * TASKS;

const kindsIn = ({ differences }) => differences.map(({ kind, of }) => `${kind} ${of}`);
const unlike = ({ tasks }) => tasks.filter(({ result }) => result !== 'same');

/** What a model was sent, in no order, and without the ids and times that each run draws anew. */
const promptsIn = (requests) =>
  requests
    .map(({ body }) =>
      JSON.stringify([body.messages, body.tools]).replace(/ap-\d+-\w+|turn-\d+| It counts from \S+Z\./g, ''),
    )
    .sort();

test(
  'an unchanged config asks the model the same and shows no difference, also with the tool servers stopped',
  { timeout: TIMEOUT },
  async () => {
    const { taskward, kinds, evaluate, model, shop, wiki, home } = await startDesk();
    const recorded = async () => (await taskward.get('/state?limit=1000')).body.tasks;
    for (let round = 0; (await recorded()).length < TASKS; round++)
      for (const [kind, record] of Object.entries(kinds)) await record(`${kind}-${round}`);
    const tasks = await recorded();
    const events = (await Promise.all(tasks.map(({ state_id }) => taskward.task(state_id).events()))).flat();
    expect(events.some(({ data }) => data.compacted)).toBe(true);
    const [asked, sent] = [model.requests.splice(0), shop.calls.length];
    const live = await evaluate('Help.', TASKS > 1 ? [] : ['--task', tasks[0].state_id]);
    expect(live.code).toBe(0);
    expect(shop.calls).toHaveLength(sent);

    shop.stop();
    wiki.stop();
    await taskward.close();
    model.requests.length = 0;
    const before = readFileSync(home.location);
    const report = await evaluate('Help.');
    expect(report.stderr).toBe('');
    expect(unlike(report)).toEqual([]);
    expect(report).toMatchObject({
      code: 0,
      totals: { results: { same: tasks.length }, now: report.totals.was },
    });
    expect(Object.keys(report.totals.was.refusals_by).sort()).toEqual(['closed', 'daily', 'repeated_call', 'twice']);
    const prompts = promptsIn(model.requests);
    expect(promptsIn(asked).find((prompt, index) => prompt !== prompts[index])).toBeUndefined();
    expect(report.tasks).toEqual(expect.arrayContaining(live.tasks));
    expect(readFileSync(home.location).equals(before)).toBe(true);
  },
);

test('each planted regression is found and named', { timeout: TIMEOUT }, async () => {
  const { kinds, evaluate, changed, home } = await startDesk();
  const { state_id } = await kinds.plain('A1');
  const found = async (instructions, more) => {
    const { code, tasks } = await evaluate(instructions, [], more);
    expect(code).toBe(1);
    return tasks[0];
  };
  const [missing, extra, refused, loop, reworded, held, text] = await Promise.all([
    ...['SILENT', 'CHATTY', 'HASTY', 'LOOP', 'CURT FRENCH'].map((word) => found(word)),
    found('Help.', { rules: [{ name: 'all', tools: ['shop_refund'], approve_if: 'true' }] }),
    command(home, ['eval', changed('GENEROUS FRENCH'), '--repeat', '2', '--task', state_id]),
  ]);
  expect(missing.differences[0]).toEqual({
    kind: 'missing_write',
    of: 'shop_note',
    was: { order_id: 'A1', text: 'Sorry about that.' },
  });
  expect(kindsIn(extra)).toEqual(['extra_write shop_note', 'output message 1', 'divergence shop_note']);
  expect(extra.now.runs[0].reply).toContain('the record has no answer');
  expect(refused.differences).toMatchObject([{ kind: 'new_refusal', of: 'shop_refund', by: 'tool_outside_intent' }]);
  expect(kindsIn(loop)).toEqual(expect.arrayContaining(['loop shop_lookup', 'status message 1']));
  expect(kindsIn(reworded)).toEqual(['reworded_write shop_note', 'output message 1']);
  // Nobody decided on this call, so it waits.
  expect(held).toMatchObject({ now: { holds: 1, writes: 0, runs: [{ status: 'waiting' }] } });

  expect(text.code).toBe(0);
  expect(text.stdout).toMatch(/changed write +shop_refund {"amount":20} → {"amount":25}/);
  expect(text.stdout).toMatch(/divergence +shop_refund .* \(this write has no answer on record\)/);
  expect(text.stdout).toMatch(/Sorry.*│ {"said":"Voilà"}/);
  expect(text.stdout).toContain('1 task, 2 tries each: 0 the same, 2 different.');

  const waiting = await kinds.waiting('A2');
  expect((await evaluate('GENEROUS', ['--task', waiting.state_id])).tasks[0].differences).toEqual([
    { kind: 'changed_hold', of: 'shop_refund', by: 'large', was: { amount: 400 }, now: { amount: 405 } },
  ]);
});

describeStores('beside a gateway', (store) => {
  test(
    'masking, roles and erasure hold as for the audit, and nothing is stored or sent',
    { timeout: TIMEOUT },
    async () => {
      const { kinds, evaluate, taskward, home, model, open, say } = await startDesk({ store });
      const { state_id: secret } = await kinds.private('A1');
      const { state_id: plain } = await say(await open('A2'), { calls: [['task_correct', { order_id: 'A3' }]] });
      const heads = () => home.sql('select * from heads order by journal_id');
      const before = await heads();
      const listener = await startModel([]);
      const outward = {
        webhooks: [{ url: listener.url, secret: `whsec_${'a'.repeat(32)}` }],
        servers: { shop: { command: 'touch', args: ['started'] } },
        env: { OTEL_EXPORTER_OTLP_ENDPOINT: listener.url, TASKWARD_KEY: BOSS },
        tools: { shop_note: { input_schema: { properties: { to: { maxLength: 3 } } } } },
      };
      const [overseen, rivals, named, byOwner] = await Promise.all([
        evaluate('Help.', [], outward),
        evaluate('Help.', [], { env: { TASKWARD_KEY: RIVAL } }),
        evaluate('Help.', ['--task', plain], { env: { TASKWARD_KEY: RIVAL } }),
        command(home, ['eval', 'save', plain], { TASKWARD_KEY: HELPDESK }),
      ]);
      expect(overseen.tasks.map(({ result }) => result)).toEqual(['differs', 'same']);
      expect(overseen.tasks[0].differences[0]).toMatchObject({
        kind: 'missing_write',
        was: { to: 'a***@example.com' },
      });
      for (const value of [EMAIL, TOKEN]) expect(overseen.stdout + JSON.stringify(model.requests)).not.toContain(value);
      expect(rivals).toMatchObject({ code: 1, tasks: [] });
      expect(named.stderr).toContain(`There is no task ${plain}.`);
      const unmasked = await evaluate('Help.', [], { masking: { detect: [] }, env: { TASKWARD_KEY: BOSS } });
      expect(unmasked.stderr).toContain('cannot try a change of masking');
      expect(byOwner.stderr).toContain('may not see');
      expect([await heads(), listener.requests, existsSync(join(home.dir, 'started'))]).toEqual([before, [], false]);

      await taskward.delete('/users/user-A1');
      const [all, save] = await Promise.all([evaluate('Help.'), command(home, ['eval', 'save', secret])]);
      expect(all.tasks.filter(({ result }) => result === 'same').map(({ name }) => name)).toEqual([plain]);
      expect(save).toMatchObject({ code: 1, stderr: expect.stringContaining('erased') });
    },
  );
});

test('a failing model is no regression, and stops the evaluation', { timeout: TIMEOUT }, async () => {
  const { kinds, evaluate } = await startDesk();
  await kinds.plain('A1');
  const { code, tasks, totals } = await evaluate('BROKEN', ['--repeat', '10', '--parallel', '1']);
  expect(code).toBe(2);
  expect(tasks[0]).toMatchObject({ result: 'model_failed', reason: expect.stringContaining('401'), differences: [] });
  expect(totals).toMatchObject({ results: { model_failed: 3, differs: 0 }, not_started: 7 });
});

test(
  'saved cases are masked, can be edited, and run with no store, secret or server',
  { timeout: TIMEOUT },
  async () => {
    const phone = { type: 'string', pattern: '^\\d{11}$' };
    const context = { type: 'object', properties: { order_id: {}, phone, address: { 'x-sensitive': true } } };
    const { kinds, home, configWith, open, say, taskward } = await startDesk({ type: { context } });
    const calls = [
      ['shop_lookup', { order_id: 'private-1' }],
      ['shop_note', { order_id: '1', to: '$email', key: '$api_key', call: '$phone' }],
    ];
    const address = '12 Quince Lane';
    await taskward.task(await open('A2', 'bob', { address })).call('shop_note', { order_id: 'bob', text: address });
    const runs = {
      private: await say(await open('A1', EMAIL, { phone: PHONE }), { calls }),
      crowded: await kinds.sameSubject('A2'),
      edited: await kinds.edited('A4'),
      plain: await kinds.plain('A3'),
    };
    for (const [name, { state_id }] of Object.entries(runs))
      expect(await command(home, ['eval', 'save', state_id, name])).toMatchObject({ code: 0, stderr: '' });
    const saved = (name) => readFileSync(join(home.dir, `evals/${name}.yaml`), 'utf8');
    for (const value of [EMAIL, PHONE, TOKEN]) expect(saved('private')).not.toContain(value);
    // Only the other task on the subject knows that this text is an address.
    expect(parse(saved('crowded')).other_writes[0].args).toEqual({ order_id: 'bob', text: '[address***]' });

    const files = Object.fromEntries(
      ['tools', ...Object.keys(runs)].map((name) => [`evals/${name}.yaml`, saved(name)]),
    );
    const ci = await project({}, { files, env: { TASKWARD_SECRET: '' } });
    const unset = {
      store: '${DATABASE_URL}',
      servers: { shop: { url: '${SHOP_URL}' } },
      keys: { helpdesk: { secret: '${KEY}', role: 'support' } },
    };
    const run = async (instructions, ...args) => {
      ci.write('taskward.yaml', stringify(configWith(instructions, unset)));
      return command(ci, ['eval', ...args]);
    };
    expect(await run('Help.')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('4 tasks: 4 the same, 0 different.'),
    });
    expect(existsSync(join(ci.dir, '.taskward'))).toBe(false);

    const edited = parse(saved('plain'));
    edited.expect.writes[0].args.amount = 25;
    edited.expect.writes[1].ignore = ['text'];
    edited.expect.runs[0].output.said = 'Voilà';
    edited.task.opened_at = edited.task.opened_at.replace('T', ' ').replace('Z', '000+00:00');
    ci.write('evals/plain.yaml', stringify(edited));
    expect(await run('GENEROUS CURT FRENCH', '--cases', join(ci.dir, 'evals/plain.yaml'))).toMatchObject({ code: 0 });
    const failed = await run('Help.');
    expect(failed).toMatchObject({ code: 1, stdout: expect.stringContaining('{"amount":25} → {"amount":20}') });

    ci.write('evals/plain.yaml', saved('plain').replace('writes:', 'wrotes:'));
    ci.write('evals/private.yaml', saved('private').replace('status: completed', 'status: done'));
    const { code, stderr } = await run('Help.');
    expect(code).toBe(1);
    expect(stderr).toMatch(/plain.yaml:\d+: expect.wrotes: .*\n.*private.yaml:\d+: expect.runs.0.status: /);
  },
);

const WORKFLOW = `
import { writeFileSync } from 'node:fs';
import { Annotation, interrupt, START, StateGraph } from '${import.meta.resolve('@langchain/langgraph')}';
import { taskOf } from '${new URL('../../../dist/services/runs/workflow/task-helpers.js', import.meta.url)}';

export default new StateGraph(Annotation.Root({ amount: Annotation() }))
  .addNode('pay', async (_state, config) => {
    const task = taskOf(config);
    const drawn = await task.step('draw', () => (writeFileSync(new URL('drawn', import.meta.url), ''), Math.random()));
    const amount = drawn + interrupt('How much more?');
    await task.call('shop_refund', { order_id: 'A1', amount });
    return { amount };
  })
  .addEdge(START, 'pay');
`;

test(
  'a workflow runs only if asked to, and its steps and answers come from the record',
  { timeout: TIMEOUT },
  async () => {
    const { taskward, evaluate, home } = await startDesk({
      free: { workflow: './pay.mjs' },
      files: { 'pay.mjs': WORKFLOW },
    });
    const { body } = await taskward.post('/api/v1/chat', { task_type: 'free', user_id: 'ann', message: 'Pay' });
    expect((await taskward.post(`/runs/${body.run_id}/resume`, { value: 5 })).body.status).toBe('completed');
    rmSync(join(home.dir, 'drawn'));
    const [without, asked] = await Promise.all([evaluate('Help.'), evaluate('Help.', ['--workflows'])]);
    expect(without.tasks).toMatchObject([{ result: 'left_out', reason: expect.stringContaining('--workflows') }]);
    expect(asked.tasks).toMatchObject([{ result: 'same', now: { writes: 1 } }]);
    expect(existsSync(join(home.dir, 'drawn'))).toBe(false);
  },
);

test('rules replay names the changes that it does not replay, and neither command takes a mistyped type', async () => {
  const { home, changed, model, taskward } = await startDesk();
  await taskward.close();
  const file = changed('Be brief.', { store: home.location, model: { ...model.config, name: 'other' }, limits: {} });
  const [{ stdout }, ...mistyped] = [
    await command(home, ['rules', 'replay', file]),
    ...(await Promise.all(
      [['eval'], ['rules', 'replay']].map((name) => command(home, [...name, file, '--type', 'retruns'])),
    )),
  ];
  for (const answer of mistyped)
    expect(answer).toMatchObject({ code: 1, stderr: expect.stringContaining('"returns"?') });
  expect(stdout).toMatch(/^Changed, but not replayed: keys, task_types.returns.agent.instructions, model\. /);
});

test(
  "the returns example's cases pass, and fail after its guide's change of prompt",
  { timeout: TIMEOUT },
  async () => {
    const model = await startModel(helpDeskModel);
    const example = join(ROOT, 'examples/returns');
    const text = readFileSync(join(example, 'taskward.yaml'), 'utf8');
    const changed = text.replace(/Then mail an apology[^]*?Write it/, 'Reply');
    const home = await project(changed, { env: { TASKWARD_MODEL_URL: model.url } });
    const [same, different] = await Promise.all([
      command(home, ['eval', '--config', join(example, 'taskward.yaml')], { TASKWARD_MODEL_URL: model.url }),
      home.cli(['eval', 'taskward.yaml', '--cases', join(example, 'evals')]),
    ]);
    expect(same).toMatchObject({ code: 0, stdout: expect.stringContaining('3 tasks: 3 the same') });
    expect(different).toMatchObject({
      code: 1,
      stderr: '',
      stdout: expect.stringContaining('Differences: 2 missing write.'),
    });
  },
);
