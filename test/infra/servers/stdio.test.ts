import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { embedTaskward, project, startTaskward } from '../../support/taskward.ts';
import { isRunning, STDIO_SERVER, stdioServer, textOf, toolNames } from './support.ts';

describe.each(['2026-07-28', '2025-11-25'])('a stdio server on %s', (REVISION) => {
  test('noise on its stdout is logged and skipped', async () => {
    const mock = stdioServer({ REVISION, NOISY: 1 });
    const taskward = await embedTaskward({ servers: { stock: mock.config } });
    const answers = await Promise.all(
      ['slow', 'quick'].map((text) => taskward.call('stock_echo', { text, after: text === 'slow' ? 100 : 0 })),
    );
    expect(answers.map(textOf)).toEqual(['slow', 'quick']);
    expect(taskward.output()).toMatch(/"server":"stock".*inventory 1.4 ready/);
    expect(mock.pids()).toHaveLength(1);
  });

  test('a long line arrives whole below the limit, and above it fails alone', async () => {
    const [roomy, tight] = [stdioServer({ REVISION }), stdioServer({ REVISION }, { max_response: '10MB' })];
    const taskward = await embedTaskward({ servers: { roomy: roomy.config, tight: tight.config } });
    const bytes = 11 * 2 ** 20;
    expect(textOf(await taskward.call('roomy_large', { bytes })).length).toBeGreaterThan(bytes);
    const { status, body } = await taskward.call('tight_large', { bytes });
    expect([status, body.detail]).toEqual([502, expect.stringMatching(/tight.*10 ?MB/)]);
    expect(textOf(await taskward.call('tight_echo', { text: 'small' }))).toBe('small');
    expect([tight.pids().length, taskward.output()]).toEqual([1, expect.not.stringContaining('not MCP')]);
  });
});

test.each(['2025-06-18', '2025-03-26', '2024-11-05'])('a stdio server on %s works', async (REVISION) => {
  const taskward = await embedTaskward({ servers: { old: stdioServer({ REVISION }).config } });
  expect(textOf(await taskward.call('old_echo', { text: 'hello' }))).toBe('hello');
});

test('a server is connected whatever it does with the revision probe', async () => {
  const mocks = {
    silent: stdioServer({ ON_PROBE: 'silence' }),
    refusing: stdioServer({ ON_PROBE: -32602 }),
    leaving: stdioServer({ ON_PROBE: 'exit' }),
    slow: stdioServer({ REVISION: '2026-07-28', START_MS: 2000 }),
  };
  const servers = Object.fromEntries(Object.entries(mocks).map(([name, { config }]) => [name, config]));
  const taskward = await embedTaskward({ servers });
  for (const [name, { pids }] of Object.entries(mocks)) {
    expect(textOf(await taskward.call(`${name}_echo`, { text: name }))).toBe(name);
    expect(pids().filter(isRunning)).toHaveLength(1);
  }
});

test('a server gets the configured and the basic environment, and no other', async () => {
  const config = { servers: { mock: stdioServer({ REGION: 'eu' }).config } };
  const taskward = await startTaskward(config, { env: { OPENAI_API_KEY: 'sk-private' } });
  const env = JSON.parse(textOf(await taskward.call('mock_env')));
  expect(env).toMatchObject({ REGION: 'eu', PATH: process.env.PATH });
  expect(Object.keys(env).filter((name) => /KEY|SECRET/.test(name))).toEqual([]);
});

test('`allow` decides which tools exist', async () => {
  const taskward = await embedTaskward({ servers: { mock: stdioServer({}, { allow: ['e*'] }).config } });
  expect(await toolNames(taskward)).toEqual(['mock_echo', 'mock_env']);
  expect((await taskward.call('mock_crash')).status).toBe(404);
});

test('a server that dies in a write leaves it unknown, and is started again', async () => {
  const mock = stdioServer();
  const taskward = await embedTaskward({ servers: { mock: mock.config } });
  expect((await taskward.call('mock_crash')).body).toMatchObject({ status: 502, outcome: 'unknown' });
  await expect.poll(async () => textOf(await taskward.call('mock_echo', { text: 'back' }))).toBe('back');
  expect((await taskward.call('mock_crash')).body.code).toBe('outcome_unknown');
  expect(mock.pids()).toHaveLength(2);
});

test('a spawn that fails says why', async () => {
  const servers = {
    missing: { command: 'no-such-program' },
    forbidden: { command: './notes.txt' },
    lost: { command: process.execPath, cwd: 'no-such-folder' },
    failing: { command: process.execPath, args: ['-e', 'console.error("DB_URL is not set"); process.exit(2)'] },
  };
  const { gateway } = await embedTaskward({ servers }, { files: { 'notes.txt': 'Not a program.' } });
  expect(gateway.servers.all().map(({ health }) => health.reason)).toEqual([
    expect.stringContaining('no-such-program was not found'),
    expect.stringContaining('no permission to run ./notes.txt'),
    expect.stringMatching(/working directory .*no-such-folder does not exist/),
    expect.stringMatching(/exited with code 2.*\nDB_URL is not set$/),
  ]);
});

describe('a wrapper and a server that ignores every request to stop are both ended', () => {
  const wrapped = (mock, env) => ({
    command: 'sh',
    args: ['-c', 'echo $$ > wrapper.pid; "$0" "$1"; true', process.execPath, STDIO_SERVER],
    env: { ...mock.config.env, ...env },
  });

  test.for([
    ['when it is removed', (taskward) => taskward.project.configure({})],
    [
      'when it is restarted',
      (taskward, mock) => taskward.project.configure({ servers: { mock: wrapped(mock, { A: 1 }) } }),
    ],
    ['on SIGTERM', (taskward) => taskward.kill('SIGTERM')],
    ['on SIGKILL', (taskward) => taskward.kill('SIGKILL')],
  ])('%s', async ([, end]) => {
    const mock = stdioServer({ STUBBORN: 1 });
    const taskward = await startTaskward(await project({ servers: { mock: wrapped(mock) } }));
    const pids = [Number(readFileSync(join(taskward.project.dir, 'wrapper.pid'), 'utf8')), ...mock.pids()];
    expect(pids.filter(isRunning)).toHaveLength(2);
    await end(taskward, mock);
    await expect.poll(() => pids.filter(isRunning)).toEqual([]);
  });
});
