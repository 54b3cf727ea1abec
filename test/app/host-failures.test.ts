import { execFileSync, spawnSync } from 'node:child_process';
import { closeSync, openSync, renameSync, statSync, writeSync } from 'node:fs';
import { expect, test } from 'vitest';
import { helpDesk, startShop } from '../support/shop.ts';
import { embedTaskward, movableClock, startTaskward } from '../support/taskward.ts';

const health = async (taskward) => (await taskward.get('/healthz')).status;

test('a full disk refuses calls, loses none that was answered, and is got over', async ({ skip }) => {
  skip(spawnSync('prlimit', ['--version']).status !== 0, 'prlimit, of util-linux, is not installed.');
  const shop = await startShop();
  const taskward = await startTaskward(helpDesk(shop));
  const task = await taskward.open('free');
  const limitFiles = (bytes) => execFileSync('prlimit', [`--pid=${taskward.pid}`, `--fsize=${bytes}:`]);
  limitFiles(statSync(`${taskward.project.location}-wal`).size + 200_000);

  const answered = [];
  let last;
  while ((last = await task.call('shop_note', { n: answered.length })).status === 200)
    answered.push(last.body.tool_call_id);
  expect([last.body.code, answered.length > 0]).toEqual(['store_unavailable', true]);
  await expect.poll(taskward.output).toMatch(/The store failed: .*(disk|I\/O)/);

  limitFiles('unlimited');
  await expect.poll(() => health(taskward)).toBe(200);
  expect((await task.call('shop_note', { n: 'later' })).status).toBe(200);
  const finished = async () => (await task.events('call.finished')).filter(({ data }) => data.status === 'success');
  await expect.poll(finished).toHaveLength(shop.calls.length);
  expect((await finished()).map(({ data }) => data.tool_call_id)).toEqual(expect.arrayContaining(answered));
  expect((await taskward.get('/audit/verify')).body.damaged).toEqual([]);
});

test('nothing is acknowledged into a store file that has been taken away', async () => {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop));
  const [task, { location }] = [await taskward.open('free'), taskward.project];
  renameSync(location, `${location}.moved`);
  expect([(await task.call('shop_note')).status, await health(taskward), shop.calls]).toEqual([503, 503, []]);
  expect(taskward.output()).toContain('removed or replaced');
  renameSync(`${location}.moved`, location);
  await expect.poll(() => health(taskward)).toBe(200);
});

test('a damaged store file stops the start with the cause', async () => {
  const first = await embedTaskward({ task_types: { chat: {} } });
  await first.open('chat');
  await first.close();
  const file = openSync(first.project.location, 'r+');
  writeSync(file, Buffer.alloc(statSync(first.project.location).size - 8192, 0xab), 0, undefined, 8192);
  closeSync(file);
  await expect(embedTaskward(first.project)).rejects.toThrow(/cannot be used: .*malformed/);
});

test('a clock that jumps back holds nothing up for longer than usual, and one that jumps on loses nothing', async () => {
  const [shop, clock] = [await startShop(), movableClock()];
  const taskward = await embedTaskward(helpDesk(shop, { tools: { shop_note: { rate: '2/10s' } } }), { clock });
  const task = await taskward.open('free');
  const note = (n) => task.call('shop_note', { n }, { tool_call_id: `c${n}` });
  await note(1);
  await note(2);

  clock.advance(-86_400_000);
  expect([(await note(3)).status, (await note(30)).status, (await note(31)).status]).toEqual([200, 200, 429]);

  clock.advance(2 * 86_400_000);
  expect([(await note(4)).body.code, (await note(1)).body.status]).toEqual(['task_expired', 'success']);
  expect((await taskward.get(`/audit/${task.id}`)).body.verified).toBe(true);
});
