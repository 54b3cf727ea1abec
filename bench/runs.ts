// Agent runs beside stock LangGraph.js, on one scripted model, MCP server and PostgreSQL.
// `npm run bench -- runs speed` and `-- runs long` run one half.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HttpClient } from '../src/http-client.ts';
import type { RunView } from '../src/runs/views.ts';
import { createDatabase, findPostgres, queryPostgres, startPostgres } from '../test/support/postgres.ts';
import { expectStatus, measure, percentile } from './support/load.ts';
import { ECHO, KEY, type Running, startServer, startTaskward } from './support/processes.ts';
import { printTable } from './support/report.ts';
import { serveTurns, type TurnsModel } from './support/turns.ts';

const LOAD = { connections: 16, seconds: Number(process.env.BENCH_SECONDS ?? 5) };
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const support = (file: string): string => join(import.meta.dirname, 'support', file);
const median = (values: number[]): number => percentile(values, 0.5);

interface Contestant {
  name: string;
  type: string;
  store: string;
  server: Running;
}

function serve(store: string, model: TurnsModel): Promise<Running> {
  const tools = ['echo_echo'];
  const agent = { instructions: 'You handle orders.', max_steps: 1000 };
  const rules = [{ name: 'last', tools, approve_if: 'args.order_id == "ORD-199"' }];
  return startTaskward({
    store,
    model: { name: 'scripted', base_url: model.url },
    servers: { echo: ECHO },
    task_types: {
      agent: { tools, agent },
      workflow: { tools, workflow: support('messages-workflow.ts') },
      'agent that waits': { tools, rules, agent },
      'workflow that waits': { tools, rules, workflow: support('messages-workflow.ts') },
    },
  });
}

function serveStock(store: string, model: TurnsModel): Promise<Running> {
  const script = ['--import', import.meta.resolve('tsx'), support('stock-agent.ts')];
  return startServer((port) => [process.execPath, ...script, String(port), model.url, store], '/');
}

function chatOf(task_type: string, turns: number): { path: string; headers: Record<string, string>; body: object } {
  const headers = { authorization: `Bearer ${KEY}` };
  return { path: '/api/v1/chat', headers, body: { message: `${turns} turns`, task_type, user_id: 'ann' } };
}

function expectTurns(answer: string, turns: number): void {
  if ((JSON.parse(answer) as RunView).reply !== `Done after ${turns}.`) throw new Error(`A run went wrong: ${answer}`);
}

async function runsASecond({ server, type }: Contestant, turns: number): Promise<number> {
  const { perSecond } = await measure({
    url: server.url,
    ...LOAD,
    open: (send) => Promise.resolve(async () => expectTurns(expectStatus(await send(chatOf(type, turns)), 200), turns)),
  });
  return perSecond;
}

async function speed(contestants: Contestant[]): Promise<void> {
  const rows = [];
  for (const turns of [5, 20]) {
    const rates = contestants.map((): number[] => []);
    for (let round = 0; round < ROUNDS; round++)
      for (const [index, contestant] of contestants.entries()) rates[index]?.push(await runsASecond(contestant, turns));
    const [stock = NaN] = rates.map(median);
    for (const [index, { name }] of contestants.entries()) {
      const rate = median(rates[index] ?? []);
      rows.push({ Turns: turns, Runner: name, 'Runs/s': rate, 'To stock': rate / stock });
    }
  }
  printTable(`Runs on PostgreSQL, ${LOAD.connections} at once`, rows);
}

/** The rows of every table, before compression. */
async function bytesIn(store: string): Promise<number> {
  const tables = await queryPostgres(store, "select tablename from pg_tables where schemaname = 'public'");
  const sums = tables.map(({ tablename }) => `(select coalesce(sum(length(t::text)), 0) from ${String(tablename)} t)`);
  const blobs = 'coalesce(sum(length(blob)), 0)';
  // As text, a `bytea` takes two characters a byte.
  const hex = ['checkpoint_blobs', 'checkpoint_writes'].map((table) => `- (select ${blobs} from ${table})`).join('');
  const isStock = tables.some(({ tablename }) => tablename === 'checkpoint_blobs');
  return Number((await queryPostgres(store, `select ${sums.join('+')} ${isStock ? hex : ''} as bytes`))[0]?.bytes);
}

async function costOf({ server, type, store }: Contestant, turns: number): Promise<{ ms: number; kb: number }> {
  const before = await bytesIn(store);
  const { path, headers, body } = chatOf(type, turns);
  const began = performance.now();
  const init = {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json' },
    body: JSON.stringify(body),
  };
  expectTurns(await (await fetch(server.url + path, init)).text(), turns);
  return { ms: performance.now() - began, kb: ((await bytesIn(store)) - before) / 1024 };
}

/** From an approval, sent to a replica that has never seen the task, until that replica asks the model to go on. */
async function restoreMs({ server, type }: Contestant, replica: Running, model: TurnsModel): Promise<number> {
  const [first, second] = [server, replica].map(({ url }) => new HttpClient({ url, key: KEY })) as [
    HttpClient,
    HttpClient,
  ];
  let run = await first.request<RunView>('POST', '/api/v1/chat', chatOf(`${type} that waits`, 200));
  const began = performance.now();
  await second.request('POST', `/approvals/${run.approvals?.[0]?.id}`, { body: { decision: 'approve' } });
  do run = await sleep(200).then(() => second.request<RunView>('GET', `/runs/${run.run_id}`));
  while (run.status === 'queued' || run.status === 'running');
  expectTurns(JSON.stringify(run), 200);
  return model.askedAt() - began;
}

async function long(contestants: Contestant[], replica: Running, model: TurnsModel): Promise<void> {
  const rows = [];
  for (const contestant of contestants) {
    const [short, whole] = [await costOf(contestant, 20), await costOf(contestant, 200)];
    const restores = [];
    for (let round = 0; contestant.type && round <= ROUNDS; round++)
      restores.push(await restoreMs(contestant, replica, model));
    rows.push({
      Runner: contestant.name,
      '20 turns, KB': short.kb,
      '200 turns, KB': whole.kb,
      Growth: whole.kb / short.kb,
      '200 turns, ms': whole.ms,
      // The first warms the replica up.
      'Restore, ms': contestant.type && median(restores.slice(1)),
    });
  }
  printTable('One long run on PostgreSQL', rows);
}

export async function run(half?: string): Promise<void> {
  const bin = findPostgres();
  if (!bin) return console.log('\nThe runs benchmark needs PostgreSQL: set PG_BIN to the folder of initdb.');
  const [postgres, model] = [await startPostgres(bin), await serveTurns()];
  const servers: Running[] = [];
  const started = async (starting: Promise<Running>): Promise<Running> =>
    servers[servers.push(await starting) - 1] as Running;
  try {
    const [theirs, store] = [await createDatabase(postgres.url), await createDatabase(postgres.url)];
    const server = await started(serve(store, model));
    const contestants = [
      { name: 'Stock LangGraph.js', type: '', store: theirs, server: await started(serveStock(theirs, model)) },
      { name: 'Taskward, agent', type: 'agent', store, server },
      { name: 'Taskward, workflow with messages in state', type: 'workflow', store, server },
    ];
    if (half !== 'long') await speed(contestants);
    if (half !== 'speed') {
      const replica = await started(serve(store, model));
      await long(contestants, replica, model);
    }
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
    model.close();
    await postgres.remove();
  }
}
