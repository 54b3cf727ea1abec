import { describe, expect, test } from 'vitest';
import { embedTaskward } from '../../support/taskward.ts';
import { sessionServer, stdioServer, textOf, toolNames } from './support.ts';

test.each([{ revision: '2025-06-18' }, { revision: '2025-03-26' }, { revision: '2024-11-05', sse: true }])(
  'an HTTP server on $revision works',
  async (options) => {
    const taskward = await embedTaskward({ servers: { old: { url: (await sessionServer(options)).url } } });
    expect(textOf(await taskward.call('old_note'))).toBe('noted');
  },
);

test('dead servers hold up nobody, are reported, and join once they answer', async () => {
  const silent = await sessionServer({ silent: true });
  const taskward = await embedTaskward({
    servers: {
      a: stdioServer().config,
      b: { command: 'no-such-program' },
      c: { url: silent.url, connect_timeout: '2s' },
    },
  });
  expect(textOf(await taskward.call('a_echo', { text: 'here' }))).toBe('here');
  expect(taskward.gateway.servers.all().map(({ health }) => health)).toEqual([
    { state: 'up' },
    { state: 'down', reason: expect.stringContaining('not found') },
    { state: 'down', reason: expect.stringContaining('did not answer within 2s') },
  ]);
  expect((await taskward.get('/healthz')).body).toMatchObject({ status: 'ok', servers: { up: 1, down: 2 } });
  silent.silent = false;
  await expect.poll(() => toolNames(taskward)).toContain('c_note');
});

describe('after a server with sessions restarts', () => {
  async function setUp() {
    const mock = await sessionServer();
    return { mock, taskward: await embedTaskward({ servers: { crm: { url: mock.url } } }) };
  }

  test('one greeting serves all the refused calls, and each runs once', async () => {
    const { mock, taskward } = await setUp();
    mock.restart();
    const answers = await Promise.all([1, 2, 3].map((n) => taskward.call('crm_note', { n })));
    expect(answers.map(textOf)).toEqual(['noted', 'noted', 'noted']);
    expect([mock.greetings, mock.ran.map(({ n }) => n).sort()]).toEqual([2, [1, 2, 3]]);
  });

  test('a second 404 is an error, and no loop', async () => {
    const { mock, taskward } = await setUp();
    mock.failWith = 404;
    expect((await taskward.call('crm_note')).body).toMatchObject({ code: 'server_failed' });
    expect(mock.ran).toHaveLength(2);
  });

  test('a call that got 500 is not sent again', async () => {
    const { mock, taskward } = await setUp();
    mock.failWith = 500;
    expect((await taskward.call('crm_note')).body).toMatchObject({ outcome: 'unknown' });
    expect(mock.ran).toHaveLength(1);
  });
});
