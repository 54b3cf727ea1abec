import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { ROOT, startTaskward } from '../../../support/taskward.ts';
import { gatewayFor, textOf } from './support.ts';

const from = (path) => JSON.stringify(pathToFileURL(ROOT + path).href);
const withModule = (source, settings) =>
  gatewayFor({ module: 'tools.mjs', ...settings }, { files: { 'tools.mjs': source } });

test('a TypeScript module with Zod schemas is served by the built command', async () => {
  const source = `
    import { defineTool } from ${from('dist/index.js')};
    import { z } from ${from('node_modules/zod/index.js')};
    enum Unit { Each = 'each' }
    export const count = defineTool({
      effect: 'read',
      input: z.object({ sku: z.string().refine((sku) => sku !== 'none', 'no such item'), shelf: z.number().default(4) }),
      output: z.object({ shelf: z.number(), unit: z.string() }),
      run: ({ shelf }) => ({ shelf, unit: Unit.Each, cost: 1 }),
    });`;
  const gateway = await startTaskward({ servers: { db: { module: 'tools.ts' } } }, { files: { 'tools.ts': source } });
  await expect
    .poll(async () => (await gateway.call('db_count', { sku: 'a' })).body.content)
    .toEqual({ shelf: 4, unit: 'each' });
  expect((await gateway.call('db_count', { sku: 1 })).status).toBe(400);
  expect(textOf(await gateway.call('db_count', { sku: 'none' }))).toMatch(/sku: no such item/);
});

test('a function returns text, JSON or content blocks, and is told the user', async () => {
  const gateway = await withModule(`
    export const helper = () => {};
    export const who = { run: (_args, { userId }) => userId };
    export default [
      { name: 'row', run: () => ({ id: 2n ** 60n, at: new Date(0) }) },
      { name: 'picture', run: () => ({ content: [{ type: 'image', mimeType: 'image/png', data: 'AP8=' }] }) },
    ];`);
  expect(await gateway.names()).toEqual(['api_picture', 'api_row', 'api_who']);
  expect(textOf(await (await gateway.open('work')).call('api_who'))).toBe('ann');
  expect((await gateway.call('api_row')).body.content).toEqual({ id: 2n ** 60n, at: '1970-01-01T00:00:00.000Z' });
  expect((await gateway.call('api_picture')).body.content).toMatchObject([{ type: 'image' }]);
});

test("what a function throws is the tool's own error, unless it was cut off", async () => {
  const gateway = await withModule(`
    import { OutcomeUnknown } from ${from('dist/index.js')};
    export const fails = { run() { throw new Error('Out of stock.'); } };
    export const unsure = { run() { throw new OutcomeUnknown('The bank did not answer.'); } };
    export const reset = { run() { throw new Error('fetch failed', { cause: { code: 'ECONNRESET' } }); } };`);
  const task = await gateway.open('work');
  expect((await task.call('api_fails')).body).toMatchObject({ status: 'error', content: [{ text: 'Out of stock.' }] });
  for (const name of ['api_unsure', 'api_reset']) {
    await task.call(name);
    expect((await task.call(name)).body.code).toBe('outcome_unknown');
  }
});

test('a function hears of a timeout, and its result still settles the write', async () => {
  const source = `export const slow = { run: (_args, { signal }) => new Promise((done) => (signal.onabort = () => done({ ok: 1 }))) };`;
  const gateway = await withModule(source, { timeout: '200ms' });
  const task = await gateway.open('work');
  await task.call('api_slow', {}, { tool_call_id: 's' });
  await expect.poll(async () => (await gateway.get(`/calls/s?state_id=${task.id}`)).body.content).toEqual({ ok: 1 });
});

test('a module with no tools says how to write one', async () => {
  expect((await withModule('export function add() {}')).output()).toMatch(/exports no tools.*defineTool/);
});
