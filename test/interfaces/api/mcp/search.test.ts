import { describe, expect, test } from 'vitest';
import { say, STATELESS } from './serve.ts';
import { connect, jsonOf, REVISIONS, startBehindGateway } from './support.ts';

const amount = { type: 'object', properties: { amount: { type: 'number' } }, required: ['amount'] };
const offer = () => ({
  tools: {
    refund_order: { description: 'Pay money back to a customer.', inputSchema: amount, run: say },
    trackParcel: { description: '查询快递的物流状态', run: say },
    delete_customer: { description: 'Erase a customer.', run: say },
    ...Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`report_${n}`, say])),
  },
});
const CONFIG = {
  mcp: { search_above: 10 },
  keys: { desk: { secret: 'desk', role: 'desk' }, few: { secret: 'few', role: 'few' } },
  roles: { desk: { direct_tools: ['up_re*', 'up_track*'] }, few: { direct_tools: ['up_refund_order'] } },
};

describe.each(REVISIONS)('search mode on %s', (revision) => {
  test('finds and calls only what the caller may use', async () => {
    const { taskward, up } = await startBehindGateway(revision, offer(), CONFIG);
    const client = await connect(taskward, revision, { secret: 'desk' });
    const call = (name, args) => client.call('tool_call', { name, arguments: args });
    expect(await client.toolNames()).toEqual(['tool_search', 'tool_call']);

    const found = await client.call('tool_search', { query: 'customer' });
    expect(found.structuredContent).toMatchObject({
      matches: 1,
      tools: [{ name: 'up_refund_order', inputSchema: amount }],
    });
    expect((await call('up_refund_order', { amount: 'five' }))._meta['taskward/problem'].errors).toMatchObject([
      { path: 'amount' },
    ]);
    expect(await call('up_delete_customer')).toEqual(await call('up_no_such_tool'));
    expect(up.received('tools/call')).toEqual([]);

    const refunded = await call('up_refund_order', { amount: 5 });
    expect(jsonOf(refunded)).toEqual({ amount: 5 });
    const started = await taskward.task(refunded._meta['taskward/audit_id']).events('call.started');
    expect(started).toMatchObject([{ data: { tool: 'up_refund_order' } }]);
  });
});

test('a caller with few tools sees the tools themselves', async () => {
  const { taskward } = await startBehindGateway(STATELESS, offer(), CONFIG);
  expect(await (await connect(taskward, STATELESS, { secret: 'few' })).toolNames()).toEqual(['up_refund_order']);
});

test('a search takes parts of names, slips, parameters and text without spaces, and follows changes', async () => {
  const { taskward, up } = await startBehindGateway(STATELESS, offer(), CONFIG);
  const client = await connect(taskward, STATELESS);
  const search = async (query) =>
    (await client.call('tool_search', { query })).structuredContent.tools.map(({ name }) => name);
  for (const query of ['parcel', 'tracking parcels', '快递']) expect(await search(query)).toEqual(['up_trackParcel']);
  for (const query of ['refnd order', 'amount']) expect(await search(query)).toEqual(['up_refund_order']);
  expect((await search('up_report_17'))[0]).toBe('up_report_17');
  expect(await search('report')).toHaveLength(5);
  expect(await search('coupon')).toEqual([]);
  expect(await client.call('tool_search', {})).toMatchObject({ isError: true });

  up.tools.issue_coupon = say;
  up.changed('tools');
  await expect.poll(() => search('coupon')).toEqual(['up_issue_coupon']);
});
