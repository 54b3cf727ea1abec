import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expectStatus, type Load, measure, percentile } from './support/load.ts';
import { connectMcp } from './support/mcp.ts';
import { ECHO, KEY, ROOT, startTaskward } from './support/processes.ts';
import { printTable } from './support/report.ts';

const [SERVERS, TOOLS_EACH] = [50, 40];
const SECONDS = Number(process.env.BENCH_SECONDS ?? 5);
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const headers = { authorization: `Bearer ${KEY}`, 'content-type': 'application/json' };

/** No two schemas are alike, so that no validator can be shared. */
function toolsOf(server: number): object[] {
  return Array.from({ length: TOOLS_EACH }, (_, n) => ({
    name: `find_records_${n}`,
    description: `Finds the records of kind ${n} in branch ${server}, newest first, a page at a time.`,
    inputSchema: {
      type: 'object',
      required: ['query'],
      properties: {
        query: { type: 'string', description: 'Words to look for.', maxLength: 100 + server * TOOLS_EACH + n },
        status: { enum: ['open', 'closed', `held_${n}`] },
        limit: { type: 'integer', minimum: 1, maximum: 100 },
      },
    },
  }));
}

async function catalogue(dir: string): Promise<Record<string, number>> {
  const started = join(dir, 'started');
  const noteStart = `import { appendFileSync } from 'node:fs'; appendFileSync(process.env.STARTED, Date.now() + '\\n');`;
  const entries = Array.from({ length: SERVERS }, (_, server) => {
    const file = join(dir, `${server}.json`);
    writeFileSync(file, JSON.stringify(toolsOf(server)));
    const args = [
      '--import',
      `data:text/javascript,${noteStart}`,
      join(ROOT, 'test/core/tools/listing-server.js'),
      file,
    ];
    return [`branch${server}`, { command: process.execPath, args, env: { STARTED: started } }] as const;
  });
  const taskward = await startTaskward({ servers: Object.fromEntries(entries) });
  try {
    const ready = Date.now() - Math.max(...readFileSync(started, 'utf8').split('\n').map(Number));
    const body = { jsonrpc: '2.0', id: 1, method: 'tools/list' };
    const { p50, p95 } = await measure({
      url: taskward.url,
      connections: 1,
      seconds: SECONDS,
      open: async (send) => {
        const list = async (): Promise<string> => expectStatus(await send({ path: '/mcp', headers, body }), 200);
        const { length } = (JSON.parse(await list()) as { result: { tools: unknown[] } }).result.tools;
        if (length !== SERVERS * TOOLS_EACH) throw new Error(`Only ${length} tools were listed.`);
        return async () => void (await list());
      },
    });
    return { 'Ready after the last server started, ms': ready, 'tools/list p50 ms': p50, 'p95 ms': p95 };
  } finally {
    await taskward.stop();
  }
}

const healthyCalls: Load['open'] = async (send, connection) => {
  const call = await connectMcp(send, '2026-07-28', KEY);
  return async (round) => void (await call('good_echo', { order_id: `A-${connection}`, message: `call ${round}` }));
};

/** The rate of calls to a healthy server, alone or while two broken ones are each called 20 times a second. */
async function rate(withFailingServers: boolean): Promise<number> {
  const hanging = { command: process.execPath, args: [join(ROOT, 'test/infra/servers/stdio-server.js')] };
  const crashing = {
    ...hanging,
    args: ['--import', 'data:text/javascript,setTimeout(process.exit, 300, 1)', ...hanging.args],
  };
  const taskward = await startTaskward({ servers: { good: ECHO, ...(withFailingServers && { hanging, crashing }) } });
  const giveUp = new AbortController();
  const failingCalls = setInterval(() => {
    for (const tool_name of withFailingServers ? ['hanging_echo', 'crashing_echo'] : []) {
      const body = JSON.stringify({ tool_name, arguments: { after: 3_600_000 } });
      fetch(`${taskward.url}/mcp/call`, { method: 'POST', headers, body, signal: AbortSignal.any([giveUp.signal]) })
        .then((response) => response.text())
        .catch(() => {});
    }
  }, 50);
  try {
    return (await measure({ url: taskward.url, connections: 32, seconds: SECONDS, open: healthyCalls })).perSecond;
  } finally {
    clearInterval(failingCalls);
    giveUp.abort();
    await taskward.stop();
  }
}

export async function run(): Promise<void> {
  const dir = mkdtempSync(join(tmpdir(), 'taskward-bench-'));
  const listed = await catalogue(dir).finally(() => rmSync(dir, { recursive: true }));
  printTable(`${SERVERS} stdio servers with ${SERVERS * TOOLS_EACH} tools`, [listed]);

  const rounds: [number, number][] = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push([await rate(false), await rate(true)]);
  const [alone = NaN, withFailingServers = NaN] = [0, 1].map((side) =>
    percentile(
      rounds.map((pair) => pair[side] ?? NaN),
      0.5,
    ),
  );
  printTable('Calls/s to a healthy server', [
    {
      Alone: alone,
      'Beside one that hangs and one that keeps crashing': withFailingServers,
      'Kept, %': (100 * withFailingServers) / alone,
    },
  ]);
}
