import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { freePort } from '../../../support/ports.ts';
import { gatewayFor, json, startApi, textOf } from './support.ts';

const endpoints = {
  get: { method: 'GET', path: '/orders/{id}', arguments: { tenant: { in: 'header', name: 'X-Tenant' } } },
  refund: { path: '/refunds', arguments: { dry: 'query' } },
};

async function shop(answer, settings = {}) {
  const api = await startApi(answer);
  return { api, gateway: await gatewayFor({ endpoints, base_url: api.url, ...settings }) };
}

test('arguments stay text in the path, the query, a header and the body, on one connection', async () => {
  const { api, gateway } = await shop();
  await gateway.call('api_get', { id: '../a?b#c%2F', q: 'x&admin=1+é', tenant: 'a\r\nX-Admin: 日' });
  expect(api.last().url).toBe('/orders/..%2Fa%3Fb%23c%252F?q=x%26admin%3D1%2B%C3%A9');
  expect(api.last().headers['x-tenant']).toBe('a%0D%0AX-Admin: %E6%97%A5');
  await gateway.call('api_refund', { note: '","amount":9', dry: false });
  expect([api.last().url, JSON.parse(api.last().body)]).toEqual(['/refunds?dry=false', { note: '","amount":9' }]);
  expect(api.connections()).toBe(1);
});

test('a path argument that would name another path is not sent', async () => {
  const { api, gateway } = await shop();
  for (const id of ['.', '..', '']) expect((await gateway.call('api_get', { id })).body.status).not.toBe('success');
  expect(api.requests).toEqual([]);
});

test('an argument cannot replace a key in the URL', async () => {
  const api = await startApi();
  const gateway = await gatewayFor({ endpoints: { find: { method: 'GET', url: `${api.url}/find?key=k&q={words}` } } });
  await gateway.call('api_find', { words: 'a', key: 'mine' });
  await gateway.call('api_find', { words: 'a&b' });
  expect(api.requests.map(({ url }) => url)).toEqual(['/find?key=k&q=a%26b']);
});

test('integers past 2^53 keep every digit both ways', async () => {
  const { api, gateway } = await shop(({ body }, response) => json(response, body));
  expect((await gateway.call('api_refund', { id: 9007199254740993n })).body.content).toEqual({ id: 9007199254740993n });
  expect(api.last().body).toBe('{"id":9007199254740993}');
});

test('text, images, other bytes, compressed and empty responses become content', async () => {
  const answers = {
    text: [200, { 'content-type': 'text/plain; charset=windows-1252' }, Buffer.from([0xe9, 0x80])],
    marked: [200, { 'content-type': 'application/json' }, Buffer.from('\ufeff["é"]', 'utf16le')],
    mislabelled: [200, { 'content-type': 'application/json; charset=binary' }, '["é"]'],
    png: [200, { 'content-type': 'image/png' }, Buffer.from([0, 255])],
    pdf: [200, { 'content-type': 'application/pdf' }, Buffer.from([0, 255])],
    zipped: [200, { 'content-type': 'application/json', 'content-encoding': 'gzip' }, gzipSync('[1]')],
    empty: [204, {}],
  };
  const { gateway } = await shop(({ url }, response) => {
    const [status, headers, body] = answers[url.split('/').pop()];
    response.writeHead(status, headers).end(body);
  });
  const content = async (id) => (await gateway.call('api_get', { id })).body.content;
  expect(await content('text')).toEqual([{ type: 'text', text: 'é€' }]);
  expect(await content('marked')).toEqual(['é']);
  expect(await content('mislabelled')).toEqual(['é']);
  expect(await content('png')).toEqual([{ type: 'image', mimeType: 'image/png', data: 'AP8=' }]);
  expect(await content('pdf')).toMatchObject([{ resource: { mimeType: 'application/pdf', blob: 'AP8=' } }]);
  expect(await content('zipped')).toEqual([1]);
  expect(await content('empty')).toEqual([{ type: 'text', text: 'HTTP 204 No Content' }]);
});

test('a response past the limit is refused, compressed or not', async () => {
  const large = 'x'.repeat(100_000);
  const { gateway } = await shop(
    ({ url }, response) =>
      url.endsWith('zip') ? response.setHeader('content-encoding', 'gzip').end(gzipSync(large)) : response.end(large),
    { max_response: '4KB' },
  );
  for (const id of ['raw', 'zip']) expect((await gateway.call('api_get', { id })).body.code).toBe('invalid_output');
});

test("a 4xx is the tool's own error, and the write may be tried again", async () => {
  const { api, gateway } = await shop((_request, response) => json(response, { error: 'no such order' }, 404));
  const task = await gateway.open('work');
  await task.call('api_refund');
  const again = await task.call('api_refund');
  expect([again.body.status, textOf(again)]).toEqual(['error', 'HTTP 404 Not Found\n{"error":"no such order"}']);
  expect(api.requests).toHaveLength(2);
});

test.each([
  ['a 500', (response) => json(response, {}, 500)],
  ['a lost connection', (response) => response.destroy()],
  ['a 302', (response) => json(response, {}, 302, { location: '/again' })],
  ['a 307', (response) => json(response, {}, 307, { location: '/again' })],
])('after %s a write may have run, and is not sent again', async (_what, fail) => {
  const { api, gateway } = await shop((_request, response) => fail(response));
  const task = await gateway.open('work');
  expect((await task.call('api_refund')).status).toBe(502);
  expect((await task.call('api_refund')).body.code).toBe('outcome_unknown');
  expect(api.requests).toHaveLength(1);
});

test('a write whose connection was refused did not run', async () => {
  const gateway = await gatewayFor({ endpoints, base_url: `http://127.0.0.1:${await freePort()}` });
  const task = await gateway.open('work');
  await task.call('api_refund');
  expect((await task.call('api_refund')).body.code).toBe('server_unavailable');
});

test.each(['9'.repeat(30), '9'.repeat(400)])('an absurd Retry-After is passed on as a year (%#)', async (wait) => {
  const { gateway } = await shop((_request, response) => json(response, {}, 429, { 'retry-after': wait }));
  const { body, headers } = await gateway.call('api_get', { id: 'a' });
  expect([body.retry_after, headers.get('retry-after')]).toEqual([31_622_400, '31622400']);
});

test('an idempotent write is retried with the same key, once Retry-After has passed', async () => {
  const times = [];
  const api = await startApi((_request, response) =>
    json(response, {}, times.push(performance.now()) === 1 ? 429 : 200, { 'retry-after': '1' }),
  );
  const gateway = await gatewayFor({ endpoints, base_url: api.url }, { tools: { api_refund: { idempotent: true } } });
  expect((await (await gateway.open('work')).call('api_refund')).body.status).toBe('success');
  const [first, second] = api.requests.map(({ headers }) => headers['idempotency-key']);
  expect([first, second]).toEqual([expect.any(String), first]);
  expect(times[1] - times[0]).toBeGreaterThan(900);
});

test('the answer to a write that timed out still settles it', async () => {
  const held = [];
  const { gateway } = await shop((_request, response) => held.push(response), { timeout: '1s' });
  const task = await gateway.open('work');
  expect((await task.call('api_refund', {}, { tool_call_id: 'r1' })).status).toBe(504);
  json(held[0], { refunded: true });
  await expect
    .poll(async () => (await gateway.get(`/calls/r1?state_id=${task.id}`)).body.content)
    .toEqual({ refunded: true });
});

test('redirects keep credentials within the origin, and lose them for good on leaving it', async () => {
  const redirect = (response, location) => response.writeHead(302, { location }).end();
  const other = await startApi((_request, response) => redirect(response, `${api.url}/back`));
  const next = { '/orders/1': '/moved', '/moved': other.url };
  const { api, gateway } = await shop(
    ({ url }, response) => (next[url] ? redirect(response, next[url]) : json(response, {})),
    {
      headers: { 'X-Api-Key': 'k' },
      user_header: 'X-User',
    },
  );
  expect((await (await gateway.open('work')).call('api_get', { id: 1, tenant: 't' })).body.status).toBe('success');
  expect(api.requests.map(({ headers }) => headers['x-api-key'])).toEqual(['k', 'k', undefined]);
  expect(Object.keys(other.last().headers).sort()).toEqual(['accept', 'connection', 'host', 'user-agent']);
});

test('a 303 after a write is fetched with a GET', async () => {
  const { api, gateway } = await shop(({ method }, response) =>
    method === 'POST' ? response.writeHead(303, { location: '/refunds/7' }).end() : json(response, { id: 7 }),
  );
  expect((await gateway.call('api_refund', { amount: 1 })).body.content).toEqual({ id: 7 });
  expect(api.last()).toMatchObject({ method: 'GET', url: '/refunds/7', body: '' });
});

test('a read that is redirected in a circle ends', async () => {
  const { gateway } = await shop((_request, response) => response.writeHead(302, { location: '/again' }).end());
  expect((await gateway.call('api_get', { id: 1 })).text).toMatch(/redirected more than 5 times/);
});
