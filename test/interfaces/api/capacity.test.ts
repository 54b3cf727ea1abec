import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { CAPACITY } from '../../../src/interfaces/api/capacity.ts';
import { Connections } from '../../../src/interfaces/api/connections.ts';
import { helpDesk, startShop } from '../../support/shop.ts';
import { ADMIN, embedTaskward } from '../../support/taskward.ts';

const OVERLOADED = { status: 503, code: 'overloaded', retry_after: 1 };

function lower(limits) {
  const before = { ...CAPACITY };
  Object.assign(CAPACITY, limits);
  onTestFinished(() => void Object.assign(CAPACITY, before));
}

async function rawConnection(url, text = '') {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  socket.write(text);
  return socket;
}

const posting = (path, bytes) =>
  `POST ${path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${ADMIN}\r\nContent-Type: application/json\r\nContent-Length: ${bytes}\r\n\r\n`;

test('past its connections it answers 503, and recovers when they go', async () => {
  lower({ connections: 5 });
  const taskward = await embedTaskward();
  const sockets = await Promise.all(Array.from({ length: 5 }, () => rawConnection(taskward.url)));
  expect((await taskward.get('/state')).body).toMatchObject(OVERLOADED);
  expect((await taskward.get('/livez')).status).toBe(200);
  for (const socket of sockets) socket.destroy();
  await expect.poll(async () => (await taskward.get('/state')).status).toBe(200);
});

test('slow uploads take only so much room, hold up no small request, and give it back when they vanish', async () => {
  const taskward = await embedTaskward({ task_types: { chat: {} } }, { memoryBytes: 400 * 2 ** 20 });
  const open = async (bytes) =>
    await taskward.post('/state', { user_id: 'ann', task_type: 'chat', initial_context: { text: 'x'.repeat(bytes) } });
  const slow = await Promise.all(
    Array.from({ length: 8 }, () => rawConnection(taskward.url, `${posting('/state', 2 ** 25)}{`)),
  );
  await expect.poll(async () => (await open(2 ** 20)).body).toMatchObject(OVERLOADED);
  expect((await open(10)).status).toBe(201);
  for (const socket of slow) socket.destroy();
  await expect.poll(async () => (await open(2 ** 20)).status).toBe(201);

  const [answer] = await once(await rawConnection(taskward.url, posting('/state', 2 ** 30)), 'data');
  expect(String(answer)).toMatch(/^HTTP\/1.1 413/);
});

test('while the store lags, new work is turned away, and what was taken is finished', async () => {
  lower({ appends: 5 });
  const taskward = await embedTaskward({ task_types: { chat: {} } });
  const lock = new Database(taskward.project.location).exec('begin immediate');
  const open = (n) => taskward.post('/state', { user_id: `u${n}`, task_type: 'chat' });
  const answers = [];
  let shed = false;
  for (; !shed; await sleep(5))
    answers.push(open(answers.length).then((answer) => ((shed ||= answer.body.code === 'overloaded'), answer)));
  lock.close();
  const taken = (await Promise.all(answers)).filter(({ status }) => status === 201);
  await expect.poll(async () => (await taskward.get('/healthz')).status).toBe(200);
  expect((await taskward.get('/state?limit=1000')).body.tasks).toHaveLength(taken.length);
});

test('a write whose client has vanished is finished, and its result kept', async () => {
  const shop = await startShop();
  const taskward = await embedTaskward(helpDesk(shop));
  const release = shop.hold('note');
  const body = JSON.stringify({ tool_name: 'shop_note', tool_call_id: 'c1' });
  const socket = await rawConnection(taskward.url, posting('/mcp/call', body.length) + body);
  await expect.poll(() => shop.calls).toHaveLength(1);
  socket.resetAndDestroy();
  release();
  expect((await taskward.get('/calls/c1')).body.status).toBe('success');
});

test('a client that stops reading is cut off, and one that only waits is not', async () => {
  const server = createServer(({ url }, response) => url === '/large' && response.end(Buffer.alloc(2 ** 25)));
  const connections = new Connections(server, 50);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const get = (path) =>
    rawConnection(`http://127.0.0.1:${server.address().port}`, `GET ${path} HTTP/1.1\r\nHost: a\r\n\r\n`);
  const [waiting] = [await get('/slow'), await get('/large'), await once(server, 'request')];
  await expect.poll(() => connections.count).toBe(1);
  expect(waiting.destroyed).toBe(false);
});
