import { expect, test } from 'vitest';
import { helpDesk, startShop } from '../../support/shop.ts';
import { embedTaskward, project } from '../../support/taskward.ts';

const rule = (clauses) => ({ name: 'few', tools: ['shop_note'], ...clauses });

test.each([
  { require: 'size(calls) < 2' },
  { require: 'size(subject_writes) < 2' },
  { approve_if: 'size(calls) >= 2' },
  { require: 'facts.count < 2', facts: { count: { value: 'size(calls)' } } },
])('a rule that reads history refuses a call outside a task, and `check` says so: %o', async (clauses) => {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop, { rules: [rule(clauses)] }));
  const { body } = await taskward.call('shop_note');
  expect([body.rule, body.detail, shop.calls]).toEqual(['few', expect.stringContaining('task == null'), []]);
  expect((await (await taskward.open('free')).call('shop_note')).status).toBe(200);
  const { stdout } = await taskward.project.cli(['check', '--no-connect']);
  expect(stdout).toMatch(/warning .*yaml:\d+: rules.0: it reads \w+, so it refuses calls outside a task/);
});

test('a rule that tests `task` first lets such a call through, and holds inside a task', async () => {
  const rules = [rule({ require: 'task == null || size(calls) < 1' })];
  const taskward = await embedTaskward(helpDesk(await startShop(), { rules }));
  const task = await taskward.open('free');
  expect((await taskward.call('shop_note')).status).toBe(200);
  expect((await task.call('shop_note', { n: 1 })).status).toBe(200);
  expect((await task.call('shop_note', { n: 2 })).status).toBe(403);
  expect((await taskward.project.cli(['check', '--no-connect', '--strict'])).code).toBe(0);
});

test('`rules test` fails a case that expects such a call to pass, and names the types that may lack a subject', async () => {
  const config = helpDesk(await startShop(), { rules: [rule({ require: 'size(subject_writes) < 2' })] });
  const files = { 'taskward.test.yaml': 'cases: [{ name: direct, tool: shop_note, expect: allow }]' };
  const { code, stdout } = await (await project(config, { files })).cli(['rules', 'test']);
  expect(code).toBe(1);
  expect(stdout).toMatch(/expected allow, but got error.*outside a task/);
  expect(stdout).toMatch(/warning .*refuses calls outside a task[^]*warning .*type free may have no subject/);
});
