import { appendFileSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { signOfTruncation } from '../../src/config/truncation.ts';
import { startShop } from '../support/shop.ts';
import { ADMIN, embedTaskward, project } from '../support/taskward.ts';

const onLinux = test.runIf(process.platform === 'linux');
const rule = (name, limit) => `  - name: ${name}\n    tools: [shop_refund]\n    require: args.amount <= ${limit}\n`;
const RULES = `rules:\n${rule('wide', 50_000)}${rule('cap', 500)}`;

async function start(tail = RULES, prepare = () => {}) {
  const shop = await startShop();
  const head = `keys: { admin: { secret: ${ADMIN}, role: admin } }\nservers: { shop: { url: '${shop.url}' } }\n`;
  const home = await project(head + tail);
  prepare(home, head + tail);
  const taskward = await embedTaskward(home);
  let count = 0;
  return {
    ...home,
    head,
    taskward,
    logs: (text) => expect.poll(taskward.output).toContain(text),
    pay: async (amount) => (await taskward.call('shop_refund', { order_id: `A${++count}`, amount })).status,
  };
}

test.each([
  ['before the rules', '', RULES],
  ['before the rules, after an edit above them', 'retention: 9d\n', RULES],
  ['before the last rule, after a new one', `rules:\n${rule('wide', 50_000)}${rule('new', 40_000)}`, rule('cap', 400)],
])('a save that stalls %s goes live only when the rest has come', async (_where, first, rest) => {
  const { file, head, logs, pay, taskward } = await start();
  // As many editors do it: a new file under the old name.
  rmSync(file);
  writeFileSync(file, head + first);
  await logs('may be only half saved');
  expect([await pay(9000), (await taskward.get('/healthz')).body.config]).toEqual([403, 'edit_rejected']);
  appendFileSync(file, rest);
  await logs('Reloaded');
  expect([await pay(9000), (await taskward.get('/healthz')).body.config]).toEqual([403, 'ok']);
});

onLinux('a file that its writer has open does not go live, though it has lost nothing', async () => {
  const { file, head, logs, pay } = await start(`${RULES}retention: 9d\n`);
  const editor = await open(file, 'w');
  await editor.write(`${head}retention: 9d\n`);
  await logs(`Process ${process.pid} is still writing`);
  expect(await pay(9000)).toBe(403);
  await editor.write(`rules:\n${rule('cap', 700)}`);
  await editor.close();
  await logs('Reloaded');
  expect([await pay(9000), await pay(600)]).toEqual([403, 200]);
});

test('a file that is shorter on purpose says so with an end mark, which later saves must then have', async () => {
  const { file, head, logs, pay } = await start();
  writeFileSync(file, head);
  await logs('stops short of the end of rules');
  appendFileSync(file, '...\n');
  await logs('Reloaded');
  expect(await pay(9000)).toBe(200);
  writeFileSync(file, `${head}retention: 9d\n`);
  await logs('lacks the last line');
});

onLinux('a shorter file that is renamed into place goes live, also after it was rejected', async () => {
  const { file, head, logs, pay } = await start();
  writeFileSync(file, head);
  await logs('may be only half saved');
  writeFileSync(`${file}.new`, head);
  renameSync(`${file}.new`, file);
  await logs('Reloaded');
  expect(await pay(9000)).toBe(200);
});

test('a shorter file goes live when a symlink is swapped, as for a ConfigMap', async () => {
  const publish = (dir, version, text) => {
    mkdirSync(join(dir, version));
    writeFileSync(join(dir, version, 'taskward.yaml'), text);
    symlinkSync(version, join(dir, '..data_tmp'));
    renameSync(join(dir, '..data_tmp'), join(dir, '..data'));
  };
  const { dir, head, logs, pay } = await start(RULES, ({ dir, file }, text) => {
    publish(dir, '..1', text);
    rmSync(file);
    symlinkSync('..data/taskward.yaml', file);
  });
  publish(dir, '..2', head);
  await logs('Reloaded');
  expect(await pay(9000)).toBe(200);
});

test('every cut of a file is noticed, whatever was edited above it, and ordinary edits are not taken for one', () => {
  const old = `retention: 9d\ntools:\n  shop_note:\n    rate: 1/h\n${RULES}`;
  const edits = [
    old.replace('9d', '10d'),
    old.replace('<= 500\n', '<= 300\n'),
    old.replace(rule('wide', 50_000), ''),
    old.replace('rules:\n', `rules:\n${rule('first', 1)}`),
    old.replace(/tools:\n.*\n.*\n/, ''),
  ];
  for (const text of [old, ...edits]) {
    expect(signOfTruncation(old, text)).toBeUndefined();
    for (let end = 0; end < text.length; end++) expect(signOfTruncation(old, text.slice(0, end))).toBeDefined();
  }
  expect(signOfTruncation(old, `${old}http: {}\n`)).toBeUndefined();
});
