import { expect, test } from 'vitest';
import { ADMIN } from '../../../support/taskward.ts';
import { gatewayFor, json, startApi } from './support.ts';

const endpoints = { get: { method: 'GET', path: '/{id}' }, pay: { path: '/pay' } };

async function protectedApi({ expires_in = 3600, ...oauth } = {}) {
  const revoked = new Set();
  const issuer = await startApi((_request, response) =>
    json(response, { access_token: `t${issuer.requests.length}`, token_type: 'Bearer', expires_in }),
  );
  const api = await startApi(({ headers }, response) =>
    json(response, {}, revoked.has(headers.authorization) ? 401 : 200),
  );
  const settings = { token_url: issuer.url, client_id: 'a:b', client_secret: 's+/=', ...oauth };
  return { issuer, api, revoked, gateway: await gatewayFor({ endpoints, base_url: api.url, oauth: settings }) };
}

test("the server gets its own headers and the task's user as text, and never the caller's token", async () => {
  const api = await startApi();
  const gateway = await gatewayFor({
    endpoints,
    base_url: api.url,
    headers: { 'X-Key': 'k\n' },
    user_header: 'X-User',
  });
  await (await gateway.open('work', {}, { user_id: 'zoë%41@example.com' })).call('api_pay');
  expect(api.last().headers).toMatchObject({ 'x-key': 'k', 'x-user': 'zo%C3%AB%2541@example.com' });
  expect(JSON.stringify(api.last().headers)).not.toContain(ADMIN);
});

test('the client authenticates to the token endpoint with Basic, or in the form', async () => {
  const basic = (await protectedApi({ scope: ['a', 'b'], params: { audience: 'shop' } })).issuer.last();
  expect(basic.headers.authorization).toBe(`Basic ${btoa('a%3Ab:s%2B%2F%3D')}`);
  expect(basic.body).toBe('grant_type=client_credentials&scope=a+b&audience=shop');
  const form = (await protectedApi({ client_auth: 'body' })).issuer.last();
  expect(new URLSearchParams(form.body).get('client_secret')).toBe('s+/=');
});

test('calls that meet a revoked token together fetch one new token', async () => {
  const { issuer, revoked, gateway } = await protectedApi();
  revoked.add('Bearer t1');
  const answers = await Promise.all(Array.from({ length: 10 }, (_, n) => gateway.call('api_pay', { n })));
  expect(answers.map(({ body }) => body.status)).toEqual(Array(10).fill('success'));
  expect(issuer.requests).toHaveLength(2);
});

test('a fresh token that is refused too ends the call', async () => {
  const { api, revoked, gateway } = await protectedApi();
  revoked.add('Bearer t1').add('Bearer t2');
  expect((await gateway.call('api_pay')).body.status).toBe('error');
  expect(api.requests).toHaveLength(2);
});

test('a token is renewed as it ages, with no 401 to prompt it', async () => {
  const { api, gateway } = await protectedApi({ expires_in: 1 });
  const tokenOfCall = async () => (await gateway.call('api_get', { id: Date.now() }), api.last().headers.authorization);
  await expect.poll(tokenOfCall).not.toBe('Bearer t1');
});

test('a write that times out waiting for a token did not run', async () => {
  const issuer = await startApi((_request, response) => issuer.requests.length === 1 && json(response, {}, 503));
  const oauth = { token_url: issuer.url, client_id: 'a', client_secret: 'b' };
  const gateway = await gatewayFor({ endpoints, base_url: (await startApi()).url, oauth, timeout: '100ms' });
  const task = await gateway.open('work', {}, { max_retries: 0 });
  await task.call('api_pay');
  expect((await task.call('api_pay')).body.code).toBe('timeout');
});

test('a refused client is reported at start, without its secret', async () => {
  const issuer = await startApi((_request, response) =>
    json(response, { error: 'invalid_client', error_description: 'hunter2 is wrong' }, 401),
  );
  const oauth = { token_url: issuer.url, client_id: 'a', client_secret: 'hunter2' };
  const gateway = await gatewayFor({ endpoints, base_url: issuer.url, oauth });
  expect(gateway.output()).toContain('answered 401 (invalid_client)');
  expect(gateway.output()).not.toContain('hunter2');
});
