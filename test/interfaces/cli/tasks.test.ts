import { expect, test } from 'vitest';
import { helpDesk, startShop } from '../../support/shop.ts';
import { startTaskward } from '../../support/taskward.ts';

test('taskward tasks opens, steers, lists and closes a task', async () => {
  const taskward = await startTaskward(helpDesk(await startShop()));
  const tasks = (...args) => taskward.project.cli(['tasks', ...args]);
  const opened = JSON.parse((await tasks('open', 'returns', '--user', 'ann\u202e', 'order_id=A1', '--json')).stdout);
  const id = opened.state_id;
  expect((await taskward.as(opened.token).get(`/state/${id}`)).body.context).toEqual({ order_id: 'A1' });

  expect((await tasks('intent', id, 'verify', 'tracking_number=SF123456789CN')).stdout).toMatch(/late\?[^]*shop_track/);
  expect((await tasks('rollback', id, 'start', 'order_id=A2')).stdout).toMatch(/Context +{"order_id":"A2"}/);
  const { expires_at } = JSON.parse((await tasks('extend', id, '60', '--json')).stdout);
  expect(Date.parse(expires_at) - Date.parse(opened.expires_at)).toBe(60_000);
  await tasks('close', id);
  expect((await tasks('--status', 'closed')).stdout).toMatch(new RegExp(`${id} .* closed +returns +ann\\\\u202e`));
  expect(await tasks('show', 'st-unknown')).toMatchObject({ code: 1, stderr: expect.stringContaining('st-unknown') });
});
