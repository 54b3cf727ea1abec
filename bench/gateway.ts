import { join } from 'node:path';
import { createDatabase, findPostgres, startPostgres } from '../test/support/postgres.ts';
import { expectStatus, type Figures, type Load, measure, type Send } from './support/load.ts';
import { connectMcp, type Revision } from './support/mcp.ts';
import { ECHO, KEY, ROOT, type Running, startServer, startTaskward } from './support/processes.ts';
import { printTable } from './support/report.ts';

const LOAD = { connections: 32, seconds: Number(process.env.BENCH_SECONDS ?? 5) };
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const asKey = { authorization: `Bearer ${KEY}` };

/** Every check has work to do: a role, an intent, both schemas, an id field, both rates, repeat and a subject. */
const CONFIG = {
  servers: { echo: ECHO },
  tools: { echo_echo: { rate: '1000000/60s', total_rate: '10000000/60s' } },
  roles: { bench: { task_types: ['work'], intents: ['*'], tools: ['echo_*'] } },
  task_types: {
    work: {
      context: { type: 'object', required: ['order_id'], properties: { order_id: { type: 'string' } } },
      subject: 'order_id',
      intents: { answer: { tools: ['echo_echo'], prompt: 'Answer about {{ context.order_id }}.' } },
    },
  },
};

/** Opens a task and declares its intent: two requests. */
async function openTask(send: Send, order_id: string): Promise<string> {
  const body = { user_id: `user-${order_id}`, task_type: 'work', initial_context: { order_id } };
  const { token } = JSON.parse(expectStatus(await send({ path: '/state', headers: asKey, body }), 201)) as {
    token: string;
  };
  expectStatus(
    await send({ path: '/intent', headers: { authorization: `Bearer ${token}` }, body: { intent: 'answer' } }),
    200,
  );
  return token;
}

function toolCalls(revision: Revision, tool: string, inTask: boolean): Load['open'] {
  return async (send, connection) => {
    const order_id = `ORD-${connection}`;
    const call = await connectMcp(send, revision, inTask ? await openTask(send, order_id) : undefined);
    return async (round) => {
      const message = `message ${round} on connection ${connection}`;
      const { structuredContent } = await call(tool, { order_id, message });
      if (structuredContent?.message !== message) throw new Error(`The answer to "${message}" was another's.`);
    };
  };
}

const wholeTasks: Load['open'] = (send, connection) =>
  Promise.resolve(async (round) => {
    const order_id = `ORD-${connection}-${round}`;
    const headers = { authorization: `Bearer ${await openTask(send, order_id)}` };
    const reply = await send({
      path: '/tool?name=echo_echo',
      headers,
      body: { params: { order_id, message: order_id } },
    });
    if (!expectStatus(reply, 200).includes(`{"message":"${order_id}"}`)) throw new Error(`Wrong answer: ${reply.text}`);
  });

function startProxy(...flags: string[]): Promise<Running> {
  const bin = join(ROOT, 'node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs');
  const command = (port: number): string[] => [
    process.execPath,
    bin,
    '--host',
    '127.0.0.1',
    '--port',
    String(port),
    '--server',
    'stream',
    ...flags,
  ];
  return startServer((port) => [...command(port), '--', ECHO.command, ...ECHO.args], '/ping');
}

interface Contender {
  name: string;
  start: () => Promise<Running>;
  open: Load['open'];
}

/** The contenders take turns, each on a fresh process, and each one's middle round is reported. */
async function race(contenders: Contender[]): Promise<(Figures & { name: string; memory: number })[]> {
  const runs: (Figures & { name: string; memory: number })[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    for (const { name, start, open } of contenders) {
      const server = await start();
      try {
        runs.push({ name, ...(await measure({ url: server.url, ...LOAD, open })), memory: server.memory() });
      } finally {
        await server.stop();
      }
    }
  }
  return contenders.flatMap(
    ({ name }) => runs.filter((run) => run.name === name).sort((a, b) => a.perSecond - b.perSecond)[ROUNDS >> 1] ?? [],
  );
}

export async function run(only = ''): Promise<void> {
  const bin = findPostgres();
  const postgres = bin
    ? await startPostgres(bin)
    : console.log('PostgreSQL is not installed, so its rows are left out.');
  const stores: [string, () => Promise<Running>][] = [['SQLite', () => startTaskward(CONFIG)]];
  if (postgres)
    stores.push(['PostgreSQL', async () => startTaskward({ ...CONFIG, store: await createDatabase(postgres.url) })]);
  const chosen = (contenders: Contender[]): Contender[] => contenders.filter(({ name }) => new RegExp(only).test(name));

  try {
    const calls = await race(
      chosen([
        {
          name: 'mcp-proxy, 2025-11-25, sessions',
          start: () => startProxy('--no-eventStore'),
          open: toolCalls('2025-11-25', 'echo', false),
        },
        {
          name: 'mcp-proxy, 2025-11-25, stateless',
          start: () => startProxy('--stateless'),
          open: toolCalls('2025-11-25', 'echo', false),
        },
        { name: 'mcp-proxy, 2026-07-28', start: () => startProxy(), open: toolCalls('2026-07-28', 'echo', false) },
        ...stores.flatMap(([store, start]) =>
          (['2025-11-25', '2026-07-28'] as const).map((revision) => ({
            name: `Taskward, ${revision}, ${store}`,
            start,
            open: toolCalls(revision, 'echo_echo', true),
          })),
        ),
      ]),
    );
    const best = Math.max(
      ...calls.filter(({ name }) => name.startsWith('mcp-proxy')).map(({ perSecond }) => perSecond),
    );
    printTable(
      `tools/call on /mcp, ${LOAD.connections} connections`,
      calls.map(({ name, perSecond, p50, p99, memory }) => ({
        Gateway: name,
        'Calls/s': perSecond,
        'To best peer': best > 0 ? perSecond / best : '',
        'p50 ms': p50,
        'p99 ms': p99,
        'RSS MB': memory,
      })),
    );
    const tasks = await race(
      chosen(stores.map(([store, start]) => ({ name: `REST, ${store}`, start, open: wholeTasks }))),
    );
    printTable(
      `/state, /intent and /tool in turn, ${LOAD.connections} connections`,
      tasks.map(({ name, perSecond, p50, p99, memory }) => ({
        Gateway: name,
        'Requests/s': perSecond,
        'p50 ms': p50,
        'p99 ms': p99,
        'RSS MB': memory,
      })),
    );
  } finally {
    await postgres?.remove();
  }
}
