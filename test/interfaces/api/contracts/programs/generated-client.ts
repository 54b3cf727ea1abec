// Uses nothing of Taskward's but the types that were generated from /openapi.json.
import createClient from 'openapi-fetch';
import type { components, paths } from './generated.js';

const [baseUrl, deskKey, bossKey] = process.argv.slice(2);
const clientFor = (key: string) => createClient<paths>({ baseUrl, headers: { authorization: `Bearer ${key}` } });
const [desk, boss] = [clientFor(deskKey), clientFor(bossKey)];

const opened = await desk.POST('/state', {
  params: { header: { 'Idempotency-Key': 'first' } },
  body: { user_id: 'ann', task_type: 'free', initial_context: { order_id: 'A1' } },
});
if (opened.error) throw new Error(opened.error.detail);
const { state_id, token } = opened.data;

const refund = (amount: number) =>
  clientFor(token).POST('/tool', {
    params: { query: { name: 'shop_refund' } },
    body: { params: { order_id: 'A1', amount } },
  });
const refused = await refund(0);
const held = await refund(300);
if (!held.data?.approval_id) throw new Error('The refund was not held.');

const decided = await boss.POST('/approvals/{id}', {
  params: { path: { id: held.data.approval_id } },
  body: { decision: 'approve' },
});
const result: components['schemas']['Call'] | undefined = decided.data?.result;
const listed = await desk.GET('/state', { params: { query: { problems: true, limit: 5 } } });

console.log(
  JSON.stringify({
    statuses: [opened, refused, held, decided].map(({ response }) => response.status),
    refusal: [refused.error?.code, refused.error?.errors?.[0].path],
    result: [result?.status, result?.content],
    listed: listed.data?.tasks.map((task) => task.state_id === state_id),
  }),
);

export async function mistakes() {
  // @ts-expect-error A task needs a user.
  await desk.POST('/state', { body: { task_type: 'free' } });
  // @ts-expect-error There is no such decision.
  await boss.POST('/approvals/{id}', { params: { path: { id: 'ap-1' } }, body: { decision: 'maybe' } });
  // @ts-expect-error A call has no such field.
  return result?.output;
}
