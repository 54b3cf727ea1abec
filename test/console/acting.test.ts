import { expect, test } from 'vitest';
import { startModel } from '../support/model.ts';
import { answerWith, toolError } from '../support/shop.ts';
import { embedTaskward } from '../support/taskward.ts';
import { loseAnswer, sharedSite } from './site.ts';
import { button, describeInChromium, download, textOf, violations } from './support.ts';

const PHONE = { viewport: { width: 390, height: 700 } };
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const field = (page, label) => page.getByLabel(label, { exact: true });
const say = (page, text) =>
  field(page, 'Message')
    .fill(text)
    .then(() => field(page, 'Message').press('Enter'));

describeInChromium('acting in the console', (visit) => {
  const site = sharedSite();
  const visitAs = ({ key }, view, options) => visit(site, view, { key, ...options });
  const hold = async (order_id, amount, user_id = 'ann') => {
    const task = await site.sam.open('free', { order_id }, { user_id });
    return { task, id: (await task.call('shop_refund', { order_id, amount })).body.approval_id };
  };

  test('a write is confirmed with its rules, sent as it was last edited, and paid once though its answer is lost and the page reloaded', async () => {
    const task = await site.sam.open('free', { order_id: 'W-1' });
    const page = await visitAs(site.sam, 'tools/shop_refund');
    await field(page, 'In task').fill(task.id);
    await field(page, 'amount').fill('300');
    await button(page, 'JSON').click();
    await field(page, 'Arguments').fill('{"order_id": "W-1", "amount": 30, "memo": null}');
    await button(page, 'Form').click();
    await expect.poll(() => button(page, 'Call').isEnabled()).toBe(true);
    await field(page, 'amount').press('Enter');
    const dialog = page.getByRole('dialog');
    await textOf(dialog).toMatch(/amount 30 memo null.*refund-cap Refunds may not pass 500/);
    expect(await violations(page)).toEqual([]);
    await page.keyboard.press('Enter');
    await dialog.waitFor({ state: 'detached' });

    await page.context().setOffline(true);
    await button(page, 'Call').click();
    await button(page, 'Send the write').click();
    await textOf(page.locator('.outcome')).toContain('This was not sent.');
    await page.context().setOffline(false);
    expect(site.shop.received('refund')).toEqual([]);

    await loseAnswer(page, '/mcp/call');
    await button(page.locator('.outcome'), 'Try again').click();
    await textOf(page.locator('.outcome')).toContain('This may have run.');
    await button(page, 'Schemas').click();
    await button(page, 'Try it').click();
    await loseAnswer(page, '/mcp/call');
    await Promise.all([
      page.waitForEvent('requestfailed', (request) => request.method() === 'POST'),
      button(page, 'Call').click(),
    ]);
    await page.reload();
    await textOf(page.locator('.outcome')).toMatch(/This may have run.*"amount": 30/);
    const sent = page.waitForRequest('**/mcp/call');
    await button(page.locator('.outcome'), 'Try again').click();
    await textOf(page.locator('.outcome')).toContain('Succeeded');
    expect(site.shop.received('refund')).toEqual([{ order_id: 'W-1', amount: 30, memo: null }]);
    const [{ data }] = await task.events('call.started');
    expect((await sent).postDataJSON().tool_call_id).toBe(data.tool_call_id);
    expect(await page.evaluate('sessionStorage.length')).toBe(0);
  });

  test('a call gets its task and intents on the form, and its card follows a confirmation, an edit and a quorum', async () => {
    const page = await visitAs(site.sam, 'tools/shop_refund');
    await button(page, 'New task').click();
    await field(page, 'User').fill('ann');
    await field(page.getByRole('dialog'), 'order_id').fill('Q-1');
    await button(page, 'Open the task').click();
    await field(page, 'tracking_number').fill('SF123456789CN');
    await button(page, 'Declare').click();
    await expect.poll(() => field(page, 'Intent').inputValue()).toBe('compensate');
    await button(page, 'Declare').click();
    await field(page, 'order_id').fill('Q-1');
    await field(page, 'amount').fill('240');
    await button(page, 'Call').click();
    await button(page, 'Send the write').click();
    await button(page, 'Confirm').click();
    await textOf(page.getByRole('article')).toContain('This call is your own');

    const [{ id }] = (await site.lee.get(`/approvals?state_id=${await field(page, 'In task').inputValue()}`)).body
      .approvals;
    const lead = await visitAs(site.lee, `approvals/${id}`);
    await button(lead, 'Edit the arguments').click();
    await field(lead, 'amount').fill('150');
    await button(lead, 'Approve as edited').click();
    await textOf(lead.getByRole('article')).toMatch(/1 of 2.*amount 150.*amount 240.*Only the task's user can confirm/);
    expect(
      await lead
        .getByRole('article')
        .getByRole('button', { name: /Approve|Confirm|Reject/ })
        .count(),
    ).toBe(0);
    await site.sam.post(`/approvals/${id}`, { decision: 'approve' });
    expect(site.shop.received('refund')).toEqual([]);
    await site.max.post(`/approvals/${id}`, { decision: 'approve' });
    await textOf(page.getByRole('article')).toMatch(/Approved · oidc\/max.*The call: Succeeded/);
    expect(site.shop.received('refund')).toEqual([{ order_id: 'Q-1', amount: 150 }]);
  });

  test('a card shows the first payment, the words, the facts and the untrusted source, and then the failure', async () => {
    const first = await hold('C-1', 240);
    const task = await site.sam.open('free', { order_id: 'C-1' });
    await task.call('shop_track', { tracking_number: 'SF123456789CN' });
    const { body: run } = await site.sam.post('/api/v1/chat', {
      state_id: task.id,
      message: 'Refund 241 on C-1, it broke',
    });
    const page = await visitAs(site.lee, `approvals/${first.id}`, PHONE);
    const card = page.getByRole('article');
    const [yes, no] = [await button(page, 'Approve').boundingBox(), await button(page, 'Reject').boundingBox()];
    expect([yes.height >= 44, no.x - yes.x - yes.width >= 24]).toEqual([true, true]);
    await button(page, 'Approve').dblclick();
    await textOf(card).toContain('The call: Succeeded');

    await page.goto(`${site.url}/#/approvals/${run.approvals[0].id}`);
    await textOf(card).toMatch(
      /came from: shop_track.*Other writes on order_id: C-1 shop_refund Succeeded order_id: C-1, amount: 240.*it broke.*looked up shop_lookup order_id: C-1/,
    );
    expect(await violations(page)).toEqual([]);
    site.shop.on.refund = () => toolError('The bank said no');
    await button(page, 'Approve').click();
    await textOf(card).toContain('The bank said no');
    await page.reload();
    await textOf(card).toMatch(/Approved · oidc\/lee.*The call: Error, may have run.*The bank said no/);
    expect(await card.locator('.notice[data-tone=good], .title [data-tone=good]').count()).toBe(0);

    await button(page, 'It did not happen').click();
    await button(page.getByRole('dialog'), 'It did not happen').click();
    await textOf(card).toContain('It did not happen · oidc/lee');
    expect(site.shop.received('refund').map(({ amount }) => amount)).toEqual([240, 241]);
  });

  test('a chat opens once, is one row, and Cancel withdraws the refund that an earlier message asked for', async () => {
    const page = await visitAs(site.sam, 'runs/new');
    await field(page, 'order_id').fill('H-1');
    await say(page, 'Refund 240 on H-1');
    await textOf(page.getByRole('alert')).toContain('Name the user');
    await field(page, 'User').fill('hal');
    await loseAnswer(page, '/api/v1/chat');
    await button(page, 'Send').click();
    await textOf(page.locator('.outcome')).toContain('This may have run.');
    await button(page, 'Try again').click();
    await textOf(page.getByRole('article')).toContain('This call is your own');
    await say(page, 'Hello?');
    const log = page.getByRole('log');
    await textOf(log).toContain('Hello?');
    await textOf(page.locator('.item', { hasText: 'hal' })).toMatch(/^Refund 240 on H-1 [^·]* hal · free Waiting$/);

    await button(page, 'Cancel').click();
    await textOf(log).toMatch(/Voided.*Cancelled: “Hello\?” Cancelled: “Refund 240 on H-1”/);
    const { tasks } = (await site.sam.get('/state?user_id=hal')).body;
    expect(tasks).toHaveLength(1);
    expect((await site.sam.get(`/approvals?state_id=${tasks[0].state_id}`)).body.approvals).toEqual([]);
    expect(site.shop.received('refund')).toEqual([]);

    await field(page, 'Message').fill('Still there?');
    await site.sam.patch(`/state/${tasks[0].state_id}`, { timeout_seconds: 0.001 });
    await textOf(page.locator('.chat')).toContain('This task has expired');
    await page.getByRole('link', { name: 'Go on in a new chat' }).click();
    await textOf(page.locator('.sheet')).toContain('Try a task type');
    expect(await field(page, 'Message').inputValue()).toBe('Still there?');
  });

  test('in a chat, the loser of two deciders is told who won, and an unknown outcome has its warning', async () => {
    const chat = {
      task_type: 'free',
      user_id: 'ann',
      initial_context: { order_id: 'R-1' },
      message: 'Refund 240 on R-1',
    };
    const { body: run } = await site.sam.post('/api/v1/chat', chat);
    const page = await visitAs(site.lee, `runs/${run.run_id}`);
    site.shop.failWith = (tool) => tool === 'refund' && 500;
    const path = `/approvals/${run.approvals[0].id}`;
    await page.route(`**${path}`, async (route) => {
      if (route.request().method() === 'POST') await site.max.post(path, { decision: 'approve' });
      await route.continue();
    });
    await button(page, 'Reject').click();
    await textOf(page.getByRole('article').last()).toMatch(/Did this call.*could do it twice/);
    expect([await field(page, 'Message').count(), await button(page, 'Cancel').count()]).toEqual([0, 0]);

    site.shop.failWith = undefined;
    await button(page, 'Send it again').click();
    await button(page.getByRole('dialog'), 'Send it again').click();
    await textOf(page.getByRole('log')).toMatch(
      /Someone else decided first.*Approved · oidc\/max.*Sent again · oidc\/lee.*That is settled/,
    );
    expect(site.shop.received('refund')).toHaveLength(1);
  });

  test("a workflow's questions stay beside their answers, and its failure is told once", async () => {
    const { body: run } = await site.sam.post('/api/v1/chat', {
      task_type: 'repair',
      user_id: 'ann',
      message: 'It jams',
    });
    const page = await visitAs(site.sam, `runs/${run.state_id}`);
    const log = page.getByRole('log');
    await field(page, 'Your answer').selectOption('No');
    await button(page, 'Answer').click();
    await page.getByRole('textbox', { name: 'Your answer' }).fill('M435');
    await button(page, 'Answer').click();
    await textOf(log).toBe('It jams Is it urgent? No Which printer? M435 Ticket for M435 Output');
    await textOf(page.locator('.way')).toBe('start → ask → file → end');
    await expect.poll(() => page.locator('.graph text').allTextContents()).toContain('give_up');
    await say(page, 'Fail');
    await textOf(log).toContain('run_failed');
    expect((await log.innerText()).match(/The desk is closed/g)).toHaveLength(1);
  });

  test("a task's page stays still, finds what it shows, previews a rollback that is made once, and sees an erasure", async () => {
    const task = await site.sam.open('free', { order_id: 'T-1' }, { user_id: 'tia' });
    const secret = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
    site.shop.on.lookup = (args) => answerWith({ ...args, token: secret });
    await site.sam.as(task.token).task(task.id).call('shop_lookup', { order_id: 'T-1' });
    const page = await visitAs(site.sam, `tasks/${task.id}`);
    const step = page.getByRole('region', { name: 'Step' });
    await textOf(step).toContain('Task opened');
    site.shop.failWith = () => 500;
    await task.call('shop_note', { text: 'say "sorry"' });
    await textOf(page.locator('main')).toContain('waits for a person');
    await textOf(step).toContain('Task opened');

    const find = (words) => page.getByRole('searchbox').fill(words);
    await find('outcome unknown');
    await textOf(page.getByRole('option')).toMatch(/^shop_note .* Outcome unknown$/);
    await find('masked');
    await textOf(step).toMatch(/Result.*Shown to the model.*"token": "[^"]+"/);
    expect(await step.innerText()).not.toContain(secret);

    await button(page, 'Roll back').click();
    const dialog = page.getByRole('dialog');
    await textOf(dialog).toContain('not undone shop_note Outcome unknown text: say "sorry"');
    await loseAnswer(page, '/rollback');
    await button(dialog, 'Roll back').click();
    await button(dialog, 'Try again').click();
    await textOf(dialog).toContain('The task was rolled back.');
    expect(await task.events('task.rolled_back')).toHaveLength(1);
    await button(dialog, 'Close').click();

    const [{ id }] = (await site.lee.get(`/approvals?state_id=${task.id}`)).body.approvals;
    await site.lee.post(`/approvals/${id}`, { decision: 'happened' });
    await find('');
    await expect.poll(async () => (await site.admin.delete('/users/tia')).status).toBe(200);
    expect(await download(page, 'Export as JSON')).not.toContain('sorry');
    await textOf(page.locator('.crumbs .status')).toBe('Erased');
    expect(await page.locator('main').innerText()).not.toMatch(/sorry|T-1/);
  });

  test('on a phone in Chinese, a refusal and every block of a result come into view, and search finds a synonym', async () => {
    const page = await visitAs(site.sam, 'tools/shop_track', {
      ...PHONE,
      locale: 'zh-CN',
      viewport: { width: 390, height: 520 },
    });
    const outcome = page.locator('.outcome');
    await field(page, 'tracking_number').fill('SF1');
    await field(page, 'tracking_number').press('Enter');
    await textOf(outcome).toMatch(/^参数不符合工具的输入 Schema.* tracking_number 必须匹配 \S+ 英文原文/);
    await expect.poll(async () => (await outcome.boundingBox()).y).toBeLessThan(400);

    const blocks = [
      { type: 'text', text: 'Left at the door' },
      { type: 'image', mimeType: 'image/png', data: PIXEL },
      { type: 'image', mimeType: 'image/svg+xml', data: btoa('<svg xmlns="http://www.w3.org/2000/svg"/>') },
      { type: 'resource_link', name: 'receipt', uri: 'shop://receipts/1' },
    ];
    site.shop.on.track = () => ({ content: blocks, structuredContent: { late: 3 } });
    await field(page, 'tracking_number').fill('SF123456789CN');
    await field(page, 'tracking_number').press('Enter');
    await textOf(outcome).toMatch(/"late": 3.*Left at the door.*image\/svg\+xml.*shop:\/\/receipts\/1/);
    await expect
      .poll(() => outcome.locator('img').evaluateAll((all) => all.map((each) => each.naturalWidth)))
      .toEqual([1]);

    const { task } = await hold('P-1', 240);
    await page.goto(`${site.url}/#/tasks/${task.id}`);
    await textOf(page.locator('main > .facts')).toMatch(/耗时 [\d.]+ 毫?秒/);
    expect((await page.getByRole('listbox').boundingBox()).height).toBeGreaterThan(250);

    await site.admin.post('/knowledge', { documents: [{ id: 'back', text: 'A refund takes five days.' }] });
    await page.goto(`${site.url}/#/knowledge?query=reimburse`);
    await textOf(page.locator('main')).toContain('A refund takes five days.');
  });

  test("a chat's first reply is shown as it streams, and an empty one leaves a mark", async () => {
    const model = await startModel([{ text: 'Still writing, and never done', cutAfter: 3, stall: true }, '', '', '']);
    const gateway = await embedTaskward({
      model: model.config,
      task_types: { desk: { agent: { instructions: 'Help.' } } },
    });
    const page = await visit(gateway, 'runs/new');
    await field(page, 'User').fill('ann');
    await say(page, 'Hello');
    await textOf(page.getByRole('log')).toBe('Hello Still writing,');
    expect(await violations(page)).toEqual([]);
    await button(page, 'Cancel').click();
    await textOf(page.getByRole('region', { name: 'Run' })).toContain('Cancelled');
    await say(page, 'Again');
    await textOf(page.getByRole('log')).toMatch(/Again The run ended with no reply/);
  });
});
