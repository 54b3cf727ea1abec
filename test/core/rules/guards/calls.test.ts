import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { embedTaskward, project, ROOT } from '../../../support/taskward.ts';
import { listing, mcpClient, object, tool } from '../../tools/support.ts';

const text = { type: 'string' };
const hosts = ['shop.example'];
const [GOOD, BAD] = ['https://shop.example/', 'https://other.example/'];
const serve = (schema, tools) => embedTaskward({ servers: { s: listing([tool('t', schema)]).config }, tools });
/** The arguments that a call is refused for. */
const faultsIn = async (taskward, args) => {
  const { body } = await taskward.call('s_t', args);
  return body.status === 'success' ? [] : body.errors.map(({ path }) => path);
};

test('a file server that may reach the whole project is held to one folder', async () => {
  const server = join(ROOT, 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');
  const home = await project(
    {
      servers: { files: { command: process.execPath, args: [server, '.'] } },
      tools: { 'files_*': { guards: { 'path, paths, source, destination': { inside: './reports' } } } },
      task_types: { work: { tools: ['files_*'] } },
    },
    { files: { 'reports/a.txt': 'open', 'private/b.txt': 'hidden' } },
  );
  symlinkSync('../private', join(home.dir, 'reports/out'));
  const task = await (await embedTaskward(home)).open('work');
  const [inside, outside] = [join(home.dir, 'reports/a.txt'), join(home.dir, 'reports/out/new.txt')];

  expect((await task.call('files_read_text_file', { path: inside })).text).toContain('open');
  const refused = [
    await task.call('files_write_file', { path: outside, content: 'x' }),
    await task.call('files_read_multiple_files', { paths: [inside, join(home.dir, 'private/b.txt')] }),
    await task.call('files_move_file', { source: inside, destination: outside }),
  ];
  expect(refused).toMatchObject(
    ['path', 'paths.1', 'destination'].map((path) => ({
      status: 403,
      body: { code: 'guard_refused', errors: [{ path }] },
    })),
  );
  expect(existsSync(outside)).toBe(false);
  expect(await task.events('call.refused')).toHaveLength(3);
});

test('over MCP, a refused query tells the model what would pass', async () => {
  const taskward = await serve(object({ sql: text }), {
    s_t: { guards: { sql: { read_only: 'postgres', tables: 'orders' } } },
  });
  const client = await mcpClient(taskward);
  const ask = (sql) => client.callTool({ name: 's_t', arguments: { sql } });
  const [read, write] = await Promise.all([ask('select * from orders'), ask('delete from orders')]);
  expect(read.isError).toBeFalsy();
  expect(write).toMatchObject({
    isError: true,
    content: [{ text: expect.stringMatching(/may only read.*SELECT.*orders/s) }],
  });
});

test('a guard reaches into lists and objects, and sees a name in another case', async () => {
  const schema = object({ jobs: { items: { $ref: '#/$defs/job' } } }, { $defs: { job: object({ url: {} }) } });
  const taskward = await serve(schema, { s_t: { guards: { 'jobs.url': { hosts } } } });
  expect(await faultsIn(taskward, { jobs: [{ url: GOOD }, { url: [GOOD] }] })).toEqual([]);
  expect(
    await faultsIn(taskward, { jobs: [{ url: GOOD, URL: BAD }, { url: [GOOD, BAD] }, { url: { href: BAD } }] }),
  ).toEqual(['jobs.0.URL', 'jobs.1.url.1', 'jobs.2.url']);
  expect(await faultsIn(taskward, { jobs: JSON.stringify([{ url: BAD }]) })).toEqual(['jobs.url']);
  expect(await faultsIn(taskward, { jobs: Array(1001).fill({ url: GOOD }) })).toEqual(['jobs.1000.url']);
});

test("a guarded argument may be left out only if it is optional or the contract's default passes", async () => {
  const schema = object({ a: text, b: text, c: { default: GOOD }, d: { default: BAD } });
  const taskward = await serve(schema, { s_t: { guards: { 'b, d': { hosts, optional: true }, 'a, c': { hosts } } } });
  expect(await faultsIn(taskward, { a: GOOD, d: GOOD })).toEqual([]);
  expect(await faultsIn(taskward, { d: GOOD })).toEqual(['a']);
  expect(await faultsIn(taskward, { a: GOOD })).toEqual(['d']);
});

test("an entry for one tool cannot lift a glob's guard", async () => {
  const taskward = await serve(object({ url: text }), {
    's_*': { guards: { url: { hosts } } },
    s_t: { guards: { url: { hosts: [...hosts, 'other.example'] } } },
  });
  expect(await faultsIn(taskward, { url: BAD })).toEqual(['url']);
});

test('a guard on an argument that the tool lacks refuses every call, and check says so', async () => {
  const taskward = await serve(object({ query: text }), { s_t: { guards: { sql: { read_only: 'sqlite' } } } });
  const cause = 'has a guard on "sql", but no such argument';
  expect((await taskward.call('s_t', { query: 'select 1' })).body.detail).toContain(cause);
  expect(await taskward.project.cli(['check'])).toMatchObject({ code: 1, stdout: expect.stringContaining(cause) });
});
