import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, test } from 'vitest';
import { startApi } from '../../infra/servers/apis/support.ts';
import { connectOver, REVISIONS } from '../../interfaces/api/mcp/support.ts';
import { LARGE_REFUNDS } from '../../services/runs/support.ts';
import { BOSS, HELPDESK } from '../../support/shop.ts';
import { describeReplicas, twoGateways } from './support.ts';

const order = { order_id: 'o1' };
const parcel = { tracking_number: 'SF123456789CN' };
const sum = 'sum(subject_writes.filter(c, c.status != "error").map(c, c.args.amount))';
const CAP = [{ name: 'cap', tools: ['shop_refund'], require: `args.amount + ${sum} <= 500.0` }];

describeReplicas('either of two gateways', () => {
  test("takes a task's token, and never trusts its cached task over the store", async () => {
    const { one, two, shop } = await twoGateways();
    const { id, token } = await one.as(HELPDESK).open('returns', order);
    const [here, there] = [one.as(token).task(id), two.as(token).task(id)];
    expect((await there.call('shop_track', parcel)).status).toBe(403);
    await here.intent('verify', parcel);
    expect((await there.call('shop_track', parcel)).status).toBe(200);
    await there.intent('compensate');
    expect((await here.call('shop_track', parcel)).status).toBe(403);

    const refund = (task) => task.call('shop_refund', { ...order, amount: 5 }, { tool_call_id: 'r1' });
    const [first, second] = await Promise.all([refund(here), refund(there)]);
    expect([first.status, second.body]).toEqual([200, first.body]);
    await one.delete(`/state/${id}`);
    expect((await there.call('shop_lookup', order)).status).toBe(410);
    expect(shop.calls.map(({ name }) => name)).toEqual(['track', 'refund']);
  });

  test('reads only the new events of a task that goes back and forth', async () => {
    const { one, two } = await twoGateways();
    const { id } = await one.open('free');
    let restores = 0;
    for (const { gateway } of [one, two]) gateway.journals.onRestore = () => restores++;
    for (let n = 0; n < 20; n++) expect((await (n % 2 ? one : two).task(id).call('shop_note', { n })).status).toBe(200);
    expect(restores).toBeLessThanOrEqual(3);
    expect(await one.task(id).read()).toEqual(await two.task(id).read());
  });

  test.each(REVISIONS)('serves an MCP client on %s whose every request goes to the other', async (revision) => {
    const { one, two, shop } = await twoGateways();
    const { token } = await one.as(HELPDESK).open('returns', order);
    let posts = 0;
    const transport = new StreamableHTTPClientTransport(new URL('/mcp', one.url), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
      fetch: (_url, init) => fetch(new URL('/mcp', [one, two][init.method === 'POST' ? posts++ % 2 : 0].url), init),
    });
    const client = await connectOver(transport, revision);
    expect(await client.toolNames()).toContain('shop_refund');
    expect((await client.call('shop_track', parcel)).isError).toBe(true);
    await client.call('task_intent', { intent: 'verify', params: parcel });
    expect((await client.call('shop_track', parcel)).isError).toBeFalsy();
    await client.call('task_intent', { intent: 'compensate' });
    expect((await client.call('shop_refund', { ...order, amount: 5 })).isError).toBeFalsy();
    expect((await client.call('shop_refund', { ...order, amount: 5 })).isError).toBe(true);
    expect(shop.calls.map(({ name }) => name)).toEqual(['track', 'refund']);
  });

  test('decides an approval that the other opened, and both together send its call once', async () => {
    const { one, two, shop } = await twoGateways({ free: { rules: LARGE_REFUNDS } });
    const task = await one.as(HELPDESK).open('free', order);
    const { approval_id } = (await task.call('shop_refund', { ...order, amount: 300 }, { tool_call_id: 'r1' })).body;
    expect((await two.as(BOSS).get('/approvals')).body.approvals).toMatchObject([{ id: approval_id }]);
    await Promise.all([two, one].map((api) => api.as(BOSS).post(`/approvals/${approval_id}`, { decision: 'approve' })));
    for (const api of [one, two]) expect((await api.get(`/calls/r1?state_id=${task.id}`)).body.status).toBe('success');
    expect(shop.calls).toHaveLength(1);
  });

  test('keeps a cap over the tasks on one order', async () => {
    const { one, two, shop } = await twoGateways({ free: { rules: CAP } });
    const tasks = [await one.open('free', order), await two.open('free', order)];
    const refund = (n) =>
      (n % 4 < 2 ? one : two).task(tasks[n % 2].id).call('shop_refund', { ...order, amount: 100, n });
    const answers = await Promise.all(Array.from({ length: 20 }, (_, n) => refund(n)));
    expect(answers.map(({ status }) => status).sort()).toEqual([...Array(5).fill(200), ...Array(15).fill(403)]);
    expect(shop.calls).toHaveLength(5);
  });

  test("holds at once, in the user's other task, a write that the other left in doubt", async () => {
    const { one, two, shop } = await twoGateways();
    const [first, second, others] = [
      await one.open('free'),
      await two.open('free'),
      await two.open('free', {}, { user_id: 'bob' }),
    ];
    let sent = 0;
    shop.failWith = () => (sent++ === 0 ? 500 : undefined);
    const { approval_id } = (await first.call('shop_note', { n: 1 })).body;
    expect((await second.call('shop_note', { n: 1 })).body.code).toBe('outcome_unknown');
    expect((await others.call('shop_note', { n: 1 })).status).toBe(200);
    await one.post(`/approvals/${approval_id}`, { decision: 'did_not_happen' });
    expect((await second.call('shop_note', { n: 1 })).status).toBe(200);
    expect(sent).toBe(3);
  });

  test('serves a change to the registry as soon as the other has answered it', async () => {
    const [{ one, two }, api] = await Promise.all([twoGateways(), startApi()]);
    await one.put('/tools/track', {
      version: 1,
      method: 'GET',
      url: `${api.url}/parcels`,
      input_schema: { type: 'object' },
    });
    expect((await two.call('track')).body.status).toBe('success');
    await two.delete('/tools/track');
    expect((await one.call('track')).status).toBe(404);
  });
});
