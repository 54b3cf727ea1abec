import { expect, test } from 'vitest';
import { describeStores, embedTaskward, movableClock, project } from '../../support/taskward.ts';

const CHAT = { task_types: { chat: {} } };

test('a key is kept as a hash, and its rate covers the tokens of its tasks', async () => {
  const [home, clock] = [await project(), movableClock()];
  const { secret, hash } = JSON.parse((await home.cli(['keys', 'new', 'app', '--role', 'admin', '--json'])).stdout);
  expect((await home.cli(['keys', 'hash'], { input: `${secret}\r\n` })).stdout.trim()).toBe(hash);
  home.configure({ ...CHAT, keys: { app: { hash, role: 'admin', rate: '3/m' } } });
  const taskward = await embedTaskward(home, { clock });
  const status = async (credential) => (await taskward.as(credential).get('/tools')).status;

  expect(await status(hash)).toBe(401);
  const { token } = await taskward.as(secret).open('chat');
  expect([await status(token), await status(secret), await status(token)]).toEqual([200, 200, 429]);
  expect(Number((await taskward.as(secret).get('/tools')).headers.get('retry-after'))).toBeGreaterThan(40);
  expect((await taskward.get('/tools')).status).toBe(200);
  clock.advance(60_000);
  expect(await status(secret)).toBe(200);
});

describeStores('a change of TASKWARD_SECRET', (store) => {
  test('keeps old chains for ever and old task tokens for a day, and no needed secret can be dropped', async () => {
    const [home, clock] = [await project(CHAT, { store }), movableClock()];
    const start = (TASKWARD_SECRET, TASKWARD_PREVIOUS_SECRETS) =>
      embedTaskward({ ...home, env: { TASKWARD_SECRET, TASKWARD_PREVIOUS_SECRETS } }, { clock });
    const before = await start('old');
    const { id, token } = await before.open('chat', {}, { timeout_seconds: 3 * 86_400 });
    await before.close();
    clock.advance(1000);
    await (await start('mistyped', 'old')).close();

    const after = await start('new', 'older, old');
    const read = async (secret) => (await after.as(secret).get(`/state/${id}`)).status;
    const renewed = (await after.patch(`/state/${id}`, { context: { note: 'later' } })).body.token;
    expect(await home.sql('select distinct key_id from events')).toHaveLength(2);
    expect((await after.get('/audit/verify')).body).toMatchObject({ events: 2, damaged: [] });
    expect(await read(token)).toBe(200);
    clock.advance(86_400_000);
    expect([await read(token), await read(renewed)]).toEqual([401, 200]);
    await after.close();

    for (const alone of ['new', 'old'])
      await expect(start(alone)).rejects.toThrow('Add it to TASKWARD_PREVIOUS_SECRETS');
  });
});
