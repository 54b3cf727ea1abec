import { expect, test } from 'vitest';
import { BOSS, HELPDESK, helpDesk, startShop } from '../../support/shop.ts';
import { embedTaskward } from '../../support/taskward.ts';

const rules = [{ name: 'large', tools: ['shop_refund'], approve_if: 'args.amount > 200.0', message: 'Over 200.' }];

test('taskward approvals lists, shows and decides, as the key that it is given', async () => {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop, { free: { rules } }));
  const cli = (key, ...args) =>
    taskward.project.cli(['approvals', ...args, '--url', taskward.url], { env: { TASKWARD_KEY: key } });
  const task = await taskward.as(HELPDESK).open('free', { order_id: 'A1' });
  const args = { order_id: 'A1\u001b[8m\u202e', amount: 300 };
  const { approval_id: id } = (await task.call('shop_refund', args)).body;

  const [listed, shown, own] = await Promise.all([cli(BOSS), cli(BOSS, 'show', id), cli(HELPDESK, 'approve', id)]);
  expect(listed.stdout).toMatch(new RegExp(`^${id} .* ann +shop_refund +large `, 'm'));
  expect(shown.stdout).toMatch(/large: Over 200\..*amount = 300.*approve\|reject/s);
  for (const hidden of ['\u001b', '\u202e']) expect(listed.stdout + shown.stdout).not.toContain(hidden);
  expect([own.code, shop.received('refund')]).toEqual([1, []]);

  expect(await cli(BOSS, 'approve', id, '--reason', 'Seen.')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('answered success'),
  });
  expect(shop.received('refund')).toEqual([args]);
  expect(await task.events('approval.decided')).toMatchObject([{ actor: 'key:boss', data: { reason: 'Seen.' } }]);
});

test('an approver is told of a rule that came to hold the call while it waited', async () => {
  const busy = { ...rules[0], name: 'busy', approve_if: 'calls.exists(c, c.tool == "shop_note")', message: 'Noted.' };
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop, { free: { rules: [...rules, busy] } }));
  const task = await taskward.as(HELPDESK).open('free', { order_id: 'A1' });
  const { approval_id: id } = (await task.call('shop_refund', { order_id: 'A1', amount: 300 })).body;
  await task.call('shop_note', {});

  const command = ['approvals', 'approve', id, '--url', taskward.url];
  const { stdout } = await taskward.project.cli(command, { env: { TASKWARD_KEY: BOSS } });
  expect(stdout).toMatch(/still open.*large: Over 200\..*busy: Noted\./s);
  expect(shop.received('refund')).toEqual([]);
});

test('with no server running, it sends a write of unknown outcome again', async () => {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop));
  shop.failWith = () => 500;
  await taskward.call('shop_note', { text: 'a' });
  const [{ id }] = (await taskward.get('/approvals')).body.approvals;
  await taskward.close();

  shop.failWith = undefined;
  expect((await taskward.project.cli(['approvals', 'resend', id])).code).toBe(0);
  expect(shop.received('note')).toEqual([{ text: 'a' }]);
});
