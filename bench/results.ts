// What a call costs on each interface, with a small result and with large ones. A further word is a pattern for the
// rows, such as `SQLite, MCP`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { pino } from 'pino';
import type * as Library from '../src/index.ts';
import { bearer } from './support/desk.ts';
import { serving } from './support/history.ts';
import { medianMs, type Send } from './support/load.ts';
import { BULK, KEY, ROOT } from './support/processes.ts';
import { printTable } from './support/report.ts';
import { RESULTS } from './support/results.ts';
import { withStores } from './support/stores.ts';

const MB = 1e6;
const SIZES = [0.5 * MB, 5 * MB];
const REVISION = '2025-11-25';
const SMALL = { bytes: 1000, warmUp: 5000, rounds: 2000 };
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 7);

/** Reads a result for a model, so with its secrets masked. The answer is not decoded, since that is the client's cost. */
type Read = (args: { result: string; size: number; round: number }) => Promise<unknown>;
type Interface = (config: object, work: (read: Read) => Promise<void>) => Promise<void>;

function toolCall(args: object): object {
  return { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'bulk_read', arguments: args } };
}

function requireWhole(chunks: Buffer[], size: number): void {
  const bytes = chunks.reduce((sum, { length }) => sum + length, 0);
  if (bytes < size * 0.9) throw new Error(`The result is missing: ${chunks[0]?.toString('utf8', 0, 500)}`);
}

const overHttp =
  (path: string, bodyOf: (args: object) => object): Interface =>
  (config, work) =>
    serving(config, (send: Send) =>
      work(async (args) => {
        const { chunks } = await send({
          path,
          headers: { ...bearer(KEY), 'mcp-protocol-version': REVISION },
          body: bodyOf(args),
        });
        requireWhole(chunks, args.size);
      }),
    );

const overStdio: Interface = (config, work) =>
  serving(config, async (_send, { url }) => {
    const command = [join(ROOT, 'dist/cli/main.js'), 'stdio', '--url', url];
    const bridge = spawn(process.execPath, command, { env: { TASKWARD_KEY: KEY } });
    const chunks: Buffer[] = [];
    bridge.stdout.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      if (chunk.at(-1) === 0x0a) bridge.emit('line');
    });
    const request = async (message: object): Promise<Buffer[]> => {
      bridge.stdin.write(`${JSON.stringify(message)}\n`);
      await once(bridge, 'line');
      return chunks.splice(0);
    };
    await request({ jsonrpc: '2.0', id: 0, method: 'initialize', params: { protocolVersion: REVISION } });
    await work(async (args) => requireWhole(await request(toolCall(args)), args.size)).finally(() => bridge.kill());
  });

const inProcess: Interface = async (config, work) => {
  const { createTaskward } = (await import(join(ROOT, 'dist/index.js'))) as typeof Library;
  const library = await createTaskward({
    config: { ...config },
    env: { TASKWARD_SECRET: KEY },
    log: pino({ level: 'warn' }),
  });
  await work((args) => library.call('bulk_read', args, { from_model: true })).finally(() => library.close());
};

const INTERFACES: Record<string, Interface> = {
  MCP: overHttp('/mcp', toolCall),
  REST: overHttp('/mcp/call', (args) => ({ tool_name: 'bulk_read', arguments: args, from_model: true })),
  'taskward stdio': overStdio,
  Library: inProcess,
};

export async function run(only = ''): Promise<void> {
  const rows: Record<string, string | number>[] = [];
  const small: typeof rows = [];
  await withStores(async (store, newStore) => {
    for (const [name, open] of Object.entries(INTERFACES)) {
      if (!new RegExp(only).test(`${store}, ${name}`)) continue;
      await open({ store: await newStore(), servers: { bulk: BULK } }, async (read) => {
        const readSmall = (round: number): Promise<unknown> => read({ result: 'Prose', size: SMALL.bytes, round });
        await medianMs(SMALL.warmUp, (round) => readSmall(-1 - round));
        small.push({ Interface: `${store}, ${name}`, µs: 1000 * (await medianMs(SMALL.rounds, readSmall)) });
        for (const size of SIZES) {
          const row: (typeof rows)[number] = { Interface: `${store}, ${name}`, MB: size / MB };
          for (const result of Object.keys(RESULTS))
            row[result] = (await medianMs(ROUNDS, (round) => read({ result, size, round }))) / (size / MB);
          rows.push(row);
        }
      });
    }
  });
  printTable('A small result, one call at a time', small);
  printTable('Milliseconds for each MB of a result', rows);
}
