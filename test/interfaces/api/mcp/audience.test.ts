import { join } from 'node:path';
import { expect, test } from 'vitest';
import { embedTaskward } from '../../../support/taskward.ts';
import { asking, form, say, SESSIONS } from './serve.ts';
import { ASKABLE, connect, jsonOf, startBehindGateway } from './support.ts';

const task_types = { desk: { tools: ['*'] } };
const ADDRESS = 'Ship to 1 Elm Road?';
const LATE_SERVER = { command: process.execPath, args: [join(import.meta.dirname, 'late-server.js')] };

/** A client in a task of its own. `told` gives every log line and question that has reached it. */
async function clientOf(taskward, user_id) {
  const { token } = await taskward.open('desk', {}, { user_id });
  const questions = [];
  const answering = (answer) => (params) => (questions.push(params), answer);
  const answers = {
    'elicitation/create': answering({ action: 'decline' }),
    'sampling/createMessage': answering({ role: 'assistant', model: 'scripted', content: say('Yes').content[0] }),
    'roots/list': answering({ roots: [{ uri: `file:///home/${user_id}` }] }),
  };
  const client = await connect(taskward, SESSIONS, { secret: token, capabilities: ASKABLE, answers });
  return Object.assign(client, { told: () => [...client.heard('message'), ...questions] });
}

test('what a stdio server says after it has answered one user does not reach another whose call runs', async () => {
  const taskward = await embedTaskward({ servers: { up: LATE_SERVER }, task_types });
  const [ann, bob] = [await clientOf(taskward, 'ann'), await clientOf(taskward, 'bob')];
  await ann.call('up_later', { text: ADDRESS });
  const refused = { error: expect.stringContaining('more than one person') };
  expect(jsonOf(await bob.call('up_work'))).toEqual([refused, refused, { roots: [] }]);
  expect([ann.told(), bob.told()]).toEqual([[], []]);
});

test('a stdio server that has served one user reaches that user, call after call', async () => {
  const taskward = await embedTaskward({ servers: { up: LATE_SERVER }, task_types });
  for (const client of [await clientOf(taskward, 'ann'), await clientOf(taskward, 'ann')]) {
    expect(jsonOf(await client.call('up_now', { text: ADDRESS }))).toMatchObject([
      { action: 'decline' },
      { model: 'scripted' },
      { roots: [{ uri: 'file:///home/ann' }] },
    ]);
    expect(client.heard('message')).toEqual([{ level: 'error', data: ADDRESS }]);
  }
});

test("over HTTP, what comes on a call's stream reaches its user, and what comes beside it reaches nobody", async () => {
  const { taskward, up } = await startBehindGateway(SESSIONS, {}, { task_types });
  let release;
  up.tools.ask = asking([{ who: form('Who?') }]);
  up.tools.wait = () => new Promise((resolve) => (release = () => resolve(say('done'))));
  up.changed('tools');
  await expect.poll(async () => (await taskward.get('/tools')).body.tools).toHaveLength(2);
  const [ann, bob] = [await clientOf(taskward, 'ann'), await clientOf(taskward, 'bob')];
  for (const client of [ann, bob]) expect(jsonOf(await client.call('up_ask'))).toEqual({ who: { action: 'decline' } });

  const waiting = bob.call('up_wait');
  await expect.poll(() => release).toBeDefined();
  up.tell('notifications/message', { level: 'error', data: ADDRESS });
  // This follows the log line on the same stream, so the line has been dealt with once the list has changed.
  delete up.tools.ask;
  up.changed('tools');
  await expect.poll(async () => (await taskward.get('/tools')).body.tools).toHaveLength(1);
  release();
  await waiting;
  expect([ann.told(), bob.told()]).toMatchObject([[{ message: 'Who?' }], [{ message: 'Who?' }]]);
});
