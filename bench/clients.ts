import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { percentile } from './support/load.ts';
import { ECHO, KEY, ROOT, startTaskward } from './support/processes.ts';
import { printTable } from './support/report.ts';

const VERBS = ['list', 'create', 'update', 'cancel', 'export'];
const NOUNS = ['order', 'invoice', 'parcel', 'ticket', 'customer', 'coupon', 'report'];

type Row = Record<string, string | number>;

function overHttp(url: string): Transport {
  const requestInit = { headers: { authorization: `Bearer ${KEY}` } };
  return new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit });
}

function overStdio(url: string): Transport {
  const args = [join(ROOT, 'dist/cli/main.js'), 'stdio', '--url', url];
  return new StdioClientTransport({ command: process.execPath, args, env: { TASKWARD_KEY: KEY } });
}

/** Calls one tool again and again with the official client, one call at a time. */
async function time(transport: Transport, name: string, rounds: number, argsOf: (round: number) => Row): Promise<Row> {
  const client = new Client({ name: 'bench', version: '1.0.0' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(transport);
  const times: number[] = [];
  try {
    for (let round = 0; round < rounds; round++) {
      const began = performance.now();
      const { structuredContent, content } = await client.callTool({ name, arguments: argsOf(round) });
      times.push(performance.now() - began);
      if (!structuredContent) throw new Error(`${name} failed: ${JSON.stringify(content)}`);
    }
  } finally {
    await client.close();
  }
  return { 'first ms': times[0] ?? NaN, 'p50 ms': percentile(times, 0.5), 'p95 ms': percentile(times, 0.95) };
}

async function transports(): Promise<Row[]> {
  const taskward = await startTaskward({ servers: { up: ECHO } });
  const rows: Row[] = [];
  try {
    for (const [bytes, rounds] of [
      [100, 500],
      [1_000_000, 20],
    ] as const) {
      const argsOf = (round: number): Row => ({ order_id: `A-${round}`, message: 'x'.repeat(bytes) });
      for (const [over, open] of Object.entries({ HTTP: overHttp, 'taskward stdio': overStdio }))
        rows.push({ over, bytes, ...(await time(open(taskward.url), 'up_echo', rounds, argsOf)) });
    }
  } finally {
    await taskward.stop();
  }
  return rows;
}

async function search(count: number): Promise<Row> {
  const dir = mkdtempSync(join(tmpdir(), 'taskward-bench-'));
  const jobOf = (n: number): string => `${VERBS[n % VERBS.length]} ${NOUNS[n % NOUNS.length]}`;
  const tools = Array.from({ length: count }, (_, n) => ({
    name: `${jobOf(n).replace(' ', '_')}_${n}`,
    description: `Use this to ${jobOf(n)} records of branch ${n}. It does not ${jobOf(n + 1)} records.`,
    inputSchema: { type: 'object', properties: { id: { type: 'string' }, limit: { type: 'integer' } } },
  }));
  writeFileSync(join(dir, 'tools.json'), JSON.stringify(tools));
  const args = [join(ROOT, 'test/core/tools/listing-server.js'), join(dir, 'tools.json')];
  const taskward = await startTaskward({
    servers: { up: { command: process.execPath, args } },
    mcp: { search_above: 0 },
  });
  try {
    return { tools: count, ...(await time(overHttp(taskward.url), 'tool_search', 200, (n) => ({ query: jobOf(n) }))) };
  } finally {
    await taskward.stop();
    rmSync(dir, { recursive: true });
  }
}

export async function run(): Promise<void> {
  printTable('One call at a time from the official client, journal synced', await transports());
  printTable('tool_search; the first search builds the index', [
    await search(200),
    await search(2000),
    await search(10_000),
  ]);
}
