import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, describeStores, embedTaskward, project } from '../../support/taskward.ts';
import { startIssuer } from './issuer.ts';
import { accountIn, browserOf, configOf, HOUR, setUp, signIn, startTracker, toolNames } from './support.ts';

const whoami = (taskward) => taskward.call('tracker_whoami');

describeStores('a shared sign-in', (store) => {
  test('brings the tools, is renewed as it ages, and leaves no token in the store, the log or the journal', async () => {
    const { issuer, taskward, backend, clock, home } = await setUp({}, { store });
    const [server] = (await taskward.get('/tools')).body.servers;
    expect(server).toMatchObject({
      state: 'login_required',
      reason: expect.stringContaining('taskward login tracker'),
    });
    expect((await whoami(backend)).body).toMatchObject({ status: 403, code: 'login_required' });

    expect((await signIn(taskward)).text).toContain('Signed in to tracker');
    expect(accountIn(await whoami(backend))).toBe('ops');
    clock.advance(2 * HOUR);
    const answers = await Promise.all(Array.from({ length: 10 }, () => whoami(backend)));
    expect(answers.map(accountIn)).toEqual(Array(10).fill('ops'));
    expect(issuer.refreshes).toBe(1);

    const tables = await Promise.all(['logins', 'events', 'settings'].map((name) => home.sql(`select * from ${name}`)));
    const everything = JSON.stringify([tables, taskward.output(), (await taskward.get('/logins')).text]);
    expect(issuer.secrets).toHaveLength(4);
    for (const secret of issuer.secrets) expect(everything).not.toContain(secret.slice(-30));
  });

  test('survives a change of the secret, after which the old one can be dropped', async () => {
    const { taskward, home, clock } = await setUp({}, { store });
    await signIn(taskward);
    await taskward.close();
    const startWith = (env) => embedTaskward({ ...home, env: { ...home.env, ...env } }, { clock });
    const TASKWARD_SECRET = 'another-secret-that-only-tests-use-0123';
    await (await startWith({ TASKWARD_SECRET, TASKWARD_PREVIOUS_SECRETS: home.env.TASKWARD_SECRET })).close();
    clock.advance(2 * HOUR);
    expect(accountIn(await whoami(await startWith({ TASKWARD_SECRET })))).toBe('ops');
  });
});

test('a write that gets 401 is sent once more with a new token, and runs once', async () => {
  const { issuer, tracker, taskward } = await setUp({}, { stateless: true });
  await signIn(taskward);
  tracker.refused.add(issuer.secrets[0]);
  expect((await taskward.call('tracker_close')).body.status).toBe('success');
  expect(tracker.ran).toEqual(['close as ops']);
});

test('a grant that has ended leaves the tools listed, also after a restart, until the next sign-in', async () => {
  const { issuer, tracker, taskward, home, clock } = await setUp();
  await signIn(taskward);
  await issuer.endGrants();
  clock.advance(2 * HOUR);
  const refusal = { status: 403, code: 'login_required', outcome: 'not_sent' };
  expect((await taskward.call('tracker_close')).body).toMatchObject(refusal);
  await taskward.close();

  const restarted = await embedTaskward(home, { clock });
  const { tools } = (await restarted.get('/tools')).body;
  expect(tools).toContainEqual(expect.objectContaining({ name: 'tracker_close', health: 'login_required' }));
  expect((await restarted.call('tracker_close')).body).toMatchObject(refusal);
  expect(issuer.refreshes).toBe(1);
  await signIn(restarted, 'lee');
  await restarted.call('tracker_close');
  expect(tracker.ran).toEqual(['close as lee']);
});

test('an authorization server that is down does not end the grant', async () => {
  const { issuer, taskward, clock } = await setUp();
  await signIn(taskward);
  clock.advance(2 * HOUR);
  issuer.beforeRefresh = (response) => response.writeHead(503).end();
  expect((await taskward.call('tracker_close')).body).toMatchObject({
    code: 'server_unavailable',
    outcome: 'not_sent',
  });
  issuer.beforeRefresh = undefined;
  expect(accountIn(await whoami(taskward))).toBe('ops');
});

test('signing in as someone else opens a new session, and signing out revokes the grant', async () => {
  const { issuer, tracker, taskward, backend } = await setUp();
  await signIn(taskward);
  await signIn(taskward, 'lee');
  expect(accountIn(await whoami(taskward))).toBe('lee');
  expect(await toolNames(taskward)).toContain('tracker_board_of_lee');
  expect(issuer.registrations).toBe(1);

  expect((await backend.delete('/servers/tracker/login')).status).toBe(403);
  expect((await taskward.delete('/servers/tracker/login')).body).toEqual({ ended: 1 });
  expect(issuer.revocations).toBe(1);
  expect((await whoami(taskward)).body.code).toBe('login_required');
  expect(tracker.ran).toEqual(['whoami as lee']);
});

test('a demand for more scopes asks again, for the old and the new', async () => {
  const { tracker, taskward } = await setUp({}, { closeNeeds: 'write' });
  await signIn(taskward);
  expect((await taskward.call('tracker_close')).body).toMatchObject({ code: 'login_required', detail: /write/ });
  expect(accountIn(await whoami(taskward))).toBe('ops');
  await signIn(taskward);
  expect((await taskward.get('/logins')).body.logins[0].scopes).toEqual(['read', 'write', 'offline_access']);
  await taskward.call('tracker_close');
  expect(tracker.ran.at(-1)).toBe('close as ops');
});

test('an answer is refused if it is used twice, declined, or from another issuer', async () => {
  const { taskward } = await setUp();
  const answerTo = async (name) => {
    const { url, id } = (await taskward.post('/servers/tracker/login', {})).body;
    const progress = async () => (await taskward.get(`/logins/${id}`)).body;
    return { progress, url: new URL((await browserOf(name).visit(url, /\/oauth\/callback\?/)).url) };
  };
  const [declined, foreign, good] = [await answerTo('nobody'), await answerTo('ops'), await answerTo('ops')];
  foreign.url.searchParams.set('iss', 'https://other.example');
  expect((await fetch(declined.url)).status).toBe(403);
  expect((await fetch(foreign.url)).status).toBe(502);
  expect(await declined.progress()).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('access_denied'),
  });
  expect((await foreign.progress()).error).toContain('"iss"');
  expect((await whoami(taskward)).body.code).toBe('login_required');

  const twice = await Promise.all([fetch(good.url), fetch(good.url)]);
  expect(twice.map(({ status }) => status).sort()).toEqual([200, 404]);
  expect(accountIn(await whoami(taskward))).toBe('ops');
});

test('a token does not follow its server to another URL', async () => {
  const { issuer, taskward, home } = await setUp();
  await signIn(taskward);
  await taskward.close();
  const other = await startTracker(issuer);
  home.configure(configOf({ url: other.url }));
  expect((await (await embedTaskward(home)).get('/logins')).body.logins[0].status).toBe('login_required');
  expect(issuer.refreshes).toBe(0);
});

test('an HTTP API and the tools registered on it use a client that was registered by hand', async () => {
  const client = { client_id: 'task-ward', client_secret: 'se:cr+et' };
  const registered = { application_type: 'native', grant_types: ['authorization_code', 'refresh_token'] };
  const clients = [{ ...client, ...registered, redirect_uris: ['http://127.0.0.1/oauth/callback'] }];
  const issuer = await startIssuer({ clients, registration: false });
  const { api } = await startTracker(issuer);
  const taskward = await embedTaskward({ servers: { plain: api, tracker: { ...api, oauth: client } } });
  expect((await taskward.call('plain_me')).body.code).toBe('login_required');
  await expect(signIn(taskward, 'ops', 'plain')).rejects.toThrow('set oauth.client_id');

  expect((await taskward.call('tracker_me')).body.code).toBe('login_required');
  await signIn(taskward);
  await taskward.put('/tools/me_too', { server: 'tracker', method: 'GET', path: '/me' });
  for (const tool of ['tracker_me', 'me_too'])
    expect((await taskward.call(tool)).body.content).toEqual({ account: 'ops', token: '[token removed]' });
});

test('the command line signs in from a machine with no browser, and check says how', async () => {
  const tracker = await startTracker(await startIssuer());
  const home = await project(configOf({ url: tracker.url }));
  const { code, stdout } = await home.cli(['check']);
  expect([code, stdout.match(/taskward login \w+/g)]).toEqual([1, ['taskward login tracker']]);

  const login = spawn(process.execPath, [BIN, 'login', 'tracker'], { cwd: home.dir, env: home.env });
  onTestFinished(() => void login.kill());
  const [link] = /http\S+/.exec(await once(login.stdout, 'data'));
  login.stdin.write(`${(await browserOf('ops').visit(link, /\/oauth\/callback\?/)).url}\n`);
  expect((await once(login, 'exit'))[0]).toBe(0);

  const signedIn = { code: 0, stdout: expect.stringContaining('tracker: 3 tools') };
  expect(await home.cli(['check'])).toMatchObject(signedIn);
  expect((await home.cli(['logout', 'tracker'])).stdout).toBe('Signed out of tracker.\n');
});

test.each([
  [{ login: 'per_user', headers: { Authorization: 'Bearer x' } }, 'Remove it from headers'],
  [
    { login: 'shared', oauth: { token_url: 'https://a.example', client_id: 'a', client_secret: 'b' } },
    'authorization_url',
  ],
  [{ oauth: { token_url: 'https://a.example', client_id: 'a' } }, 'client_secret'],
  [{ login: 'per_user', pin: true }, 'does not go with pin'],
])('settings that cannot work together are refused: %j', async (settings, message) => {
  await expect(embedTaskward(configOf({ url: 'http://127.0.0.1:1/mcp', ...settings }))).rejects.toThrow(message);
});
