import { expect, test } from 'vitest';
import { BOSS, HELPDESK, helpDesk, startShop } from '../support/shop.ts';
import { ADMIN, describeStores, embedTaskward, movableClock, project, startTaskward } from '../support/taskward.ts';

const codeIn = (link) => /code=([\w-]+)/.exec(link)[1];
const redeem = (gateway, link) => gateway.as().post('/console/sign-in', { code: codeIn(link) });
const linkFrom = async (api) => (await api.post('/console/links')).body.path;

describeStores('a sign-in link', (store) => {
  test('lets in one of many who race for it, as the key that made it', async () => {
    const gateway = await embedTaskward(helpDesk(await startShop()), { store });
    const other = store === 'postgres' ? await embedTaskward(gateway.project) : gateway;
    const link = await linkFrom(gateway.as(BOSS));
    const answers = await Promise.all([gateway, other, gateway, other].map((each) => redeem(each, link)));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 401, 401, 401]);
    const { session } = answers.find(({ status }) => status === 200).body;
    expect((await other.as(session).get('/me')).body).toMatchObject({ key: 'boss', role: 'supervisor', admin: false });
  });
});

describeStores('signing out', (store) => {
  test('ends that session and no other, on every replica and after a restart', async () => {
    const now = Date.now();
    const gateway = await embedTaskward({}, { store, clock: () => now });
    const other = store === 'postgres' ? await embedTaskward(gateway.project) : gateway;
    const signIn = async () => (await gateway.post('/console/sessions')).body.session;
    const sessions = [await signIn(), await signIn(), await signIn()];
    const statusesOn = (api) => Promise.all(sessions.map(async (each) => (await api.as(each).get('/me')).status));
    expect(await statusesOn(other)).toEqual([200, 200, 200]);

    for (const session of sessions.slice(0, 2))
      expect((await gateway.as(session).delete('/console/sessions/current')).body).toEqual({ ended: true });
    expect((await gateway.delete('/console/sessions/current')).body).toEqual({ ended: false });
    expect(await statusesOn(other)).toEqual([401, 401, 200]);
    expect((await other.as(sessions[0]).post('/mcp', { jsonrpc: '2.0', id: 1, method: 'ping' })).status).toBe(401);

    await gateway.close();
    expect(await statusesOn(await embedTaskward(gateway.project))).toEqual([401, 401, 200]);
  });
});

test('a link lasts 15 minutes, and a session 12 hours that it cannot extend', async () => {
  const clock = movableClock();
  const gateway = await embedTaskward({}, { clock });
  const [used, late] = [await linkFrom(gateway), await linkFrom(gateway)];
  const session = gateway.as((await redeem(gateway, used)).body.session);
  expect((await session.post('/console/links')).status).toBe(403);
  expect((await session.post('/console/sessions')).body).toEqual({});

  clock.advance(15 * 60_000);
  expect((await redeem(gateway, late)).status).toBe(401);
  expect((await session.get('/state')).status).toBe(200);
  clock.advance(12 * 3_600_000);
  expect((await session.get('/state')).body).toMatchObject({ status: 401, detail: 'This console session has ended.' });
});

test("a new secret ends a key's sessions and links, and an edited session is refused", async () => {
  const keys = (secret) => ({ keys: { lead: { secret, role: 'admin' } } });
  const gateway = await embedTaskward(keys('the-old-secret'));
  const { session } = (await gateway.as('the-old-secret').post('/console/sessions')).body;
  const link = await linkFrom(gateway.as('the-old-secret'));
  const [name, expiry] = session.split('.');
  const renamed = session.replace(name, `tws_${Buffer.from('admin').toString('base64url')}`);
  for (const edited of [renamed, session.replace(expiry, `9${expiry}`)])
    expect((await gateway.as(edited).get('/me')).status).toBe(401);
  expect((await gateway.as(session).get('/me')).status).toBe(200);

  gateway.project.configure(keys('the-new-secret'));
  await expect.poll(async () => (await gateway.as(session).get('/me')).status).toBe(401);
  expect((await redeem(gateway, link)).status).toBe(401);
});

test('a task token opens no part of the console', async () => {
  const gateway = await embedTaskward(helpDesk(await startShop()));
  const model = gateway.as((await gateway.as(HELPDESK).open('free', { order_id: 'A' })).token);
  const asked = [
    model.post('/console/links'),
    model.post('/console/sessions'),
    model.get('/me'),
    model.get('/overview'),
  ];
  expect((await Promise.all(asked)).map(({ status }) => status)).toEqual([403, 403, 403, 403]);
});

test('only the first start prints a link, and `taskward console` prints another', async () => {
  const home = await project('{}');
  const first = await startTaskward(home);
  const { session } = (await redeem(first, first.output())).body;
  await first.kill();
  expect(await home.cli(['console'])).toMatchObject({ code: 1, stderr: expect.stringContaining('not running') });

  const second = await startTaskward(home);
  expect(second.output()).not.toContain('code=');
  expect((await second.as(session).get('/me')).body.admin).toBe(true);
  expect((await redeem(second, (await home.cli(['console'])).stdout)).status).toBe(200);
});

test("the console's files need no key, come under a strict policy, and are all that can be fetched", async () => {
  const anyone = (await embedTaskward()).as();
  const { status, headers, text } = await anyone.get('/');
  expect(status).toBe(200);
  expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(headers.get('content-security-policy')).not.toContain('unsafe');
  expect((await anyone.get(/"\.(\/assets\/[^"]+\.js)"/.exec(text)[1])).headers.get('content-type')).toContain(
    'javascript',
  );
  for (const name of ['nothing.js', '..%2Findex.html', '%00'])
    expect((await anyone.as(ADMIN).get(`/assets/${name}`)).status).toBe(404);
});
