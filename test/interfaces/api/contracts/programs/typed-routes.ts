// Compiled against the built package, and never run.
import { type ResponseOf, TaskwardClient } from 'taskward/client';

const { http } = new TaskwardClient({ url: 'http://127.0.0.1:8700', key: 'key' });

export const opened: { token: string } = await http.request('POST /state', {
  body: { user_id: 'ann', task_type: 'free' },
  headers: { 'Idempotency-Key': 'first' },
});
export const listed: ResponseOf<'GET /state'> = await http.request('GET /state', {
  query: { problems: true, limit: 5 },
});
export const role: string = (await http.request('GET /me')).role;
for await (const message of http.events('GET /runs/{id}/events', { id: 'run-1' }))
  if (message.event === 'token') console.log(message.data.text.length);

// @ts-expect-error There is no such route.
await http.request('GET /nothing');
// @ts-expect-error The path needs an id.
await http.request('GET /state/{id}');
// @ts-expect-error This path has none.
await http.request('GET /me', { id: 'ann' });
// @ts-expect-error The query needs the tool's name.
await http.request('POST /tool', { body: {} });
// @ts-expect-error A limit is a number.
await http.request('GET /state', { query: { limit: [5] } });
// @ts-expect-error The route needs a body.
await http.request('POST /approvals/{id}', { id: 'ap-1' });
// @ts-expect-error There is no such decision.
await http.request('POST /approvals/{id}', { id: 'ap-1', body: { decision: 'maybe' } });
// @ts-expect-error The route takes no body.
await http.request('DELETE /state/{id}', { id: 'st-1', body: {} });
// @ts-expect-error The route only streams.
await http.request('GET /runs/{id}/events', { id: 'run-1' });
// @ts-expect-error The route has no pages.
http.pages('GET /tools');
// @ts-expect-error The answer has no such field.
console.log(listed.items);
