// Agent runs beside stock LangGraph.js, on one scripted model, MCP server and PostgreSQL.
// `npm run bench -- runs speed` and `-- runs long` run one half.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HttpClient } from '../src/interfaces/client/http-client.ts';
import type { RunView } from '../src/lib/contracts/runs.ts';
import { createDatabase, findPostgres, queryPostgres, startPostgres } from '../test/support/postgres.ts';
import { percentile } from './support/load.ts';
import { ECHO, KEY, type Running, startServer, startTaskward } from './support/processes.ts';
import { printTable } from './support/report.ts';
import { serveTurns, type TurnsModel } from './support/turns.ts';

const AT_ONCE = 16;
const RUNS = Number(process.env.BENCH_RUNS ?? 160);
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
const support = (file: string): string => join(import.meta.dirname, 'support', file);
const median = (values: number[]): number => percentile(values, 0.5);

interface Contender {
  name: string;
  store: string;
  server: Running;
  /** Starts another on the same store. */
  replica?(): Promise<Running>;
}

const GRAPHS = {
  agent: { instructions: 'You handle orders.', max_steps: 1000 },
  workflow: support('messages-workflow.ts'),
};

function serve(type: keyof typeof GRAPHS, store: string, model: TurnsModel): Promise<Running> {
  const tools = ['echo_echo'];
  const rules = [{ name: 'last', tools, approve_if: 'args.order_id == "ORD-199"' }];
  const work = { tools, [type]: GRAPHS[type] };
  return startTaskward({
    store,
    model: { name: 'scripted', base_url: model.url },
    servers: { echo: ECHO },
    task_types: { work, 'work that waits': { ...work, rules } },
  });
}

function serveStock(store: string, model: TurnsModel): Promise<Running> {
  const script = ['--import', import.meta.resolve('tsx'), support('stock-agent.ts')];
  return startServer((port) => [process.execPath, ...script, String(port), model.url, store], '/');
}

function chat({ server }: Contender, task_type: string, turns: number): Promise<RunView> {
  const body = { message: `${turns} turns`, task_type, user_id: 'ann' };
  return new HttpClient({ url: server.url, key: KEY }).request('POST /api/v1/chat', { body });
}

function expectTurns(run: RunView, turns: number): void {
  if (run.reply !== `Done after ${turns}.`) throw new Error(`A run went wrong: ${JSON.stringify(run)}`);
}

/**
 * Runs that start together end together, so this times a fixed number of runs instead of counting those in a fixed
 * time.
 */
async function runsASecond(contender: Contender, turns: number, runs = RUNS): Promise<number> {
  let left = runs;
  const work = async (): Promise<void> => {
    while (left-- > 0) expectTurns(await chat(contender, 'work', turns), turns);
  };
  const began = performance.now();
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return (runs * 1000) / (performance.now() - began);
}

async function speed(contenders: Contender[]): Promise<void> {
  const rows = [];
  for (const contender of contenders) await runsASecond(contender, 5);
  for (const turns of [5, 20]) {
    const rates = contenders.map((): number[] => []);
    for (let round = 0; round < ROUNDS; round++)
      for (const [index, contender] of contenders.entries()) rates[index]?.push(await runsASecond(contender, turns));
    const [stock = []] = rates;
    for (const [index, { name }] of contenders.entries()) {
      const own = rates[index] ?? [];
      // Each round is compared with its neighbour, so that drift cancels out.
      const ratio = median(own.map((rate, round) => rate / (stock[round] ?? NaN)));
      rows.push({ Turns: turns, Runner: name, 'Runs/s': median(own), 'To stock': ratio });
    }
  }
  printTable(`Runs on PostgreSQL, ${AT_ONCE} at once`, rows);
}

/** The size of the rows of every table, before compression. */
async function bytesIn(store: string): Promise<number> {
  const tables = await queryPostgres(store, "select tablename from pg_tables where schemaname = 'public'");
  const sums = tables.map(({ tablename }) => `(select coalesce(sum(length(t::text)), 0) from ${String(tablename)} t)`);
  const blobs = 'coalesce(sum(length(blob)), 0)';
  // As text, a `bytea` takes two characters a byte.
  const hex = ['checkpoint_blobs', 'checkpoint_writes'].map((table) => `- (select ${blobs} from ${table})`).join('');
  const isStock = tables.some(({ tablename }) => tablename === 'checkpoint_blobs');
  return Number((await queryPostgres(store, `select ${sums.join('+')} ${isStock ? hex : ''} as bytes`))[0]?.bytes);
}

async function costOf(contender: Contender, turns: number): Promise<{ ms: number; kb: number }> {
  const before = await bytesIn(contender.store);
  const ms = 1000 / (await runsASecond(contender, turns, 1));
  return { ms, kb: ((await bytesIn(contender.store)) - before) / 1024 };
}

/**
 * The time from sending an approval to a replica that has never seen the task until that replica asks the model to go
 * on.
 */
async function restoreMs(contender: Contender, replica: Running, model: TurnsModel): Promise<number> {
  const second = new HttpClient({ url: replica.url, key: KEY });
  let run = await chat(contender, 'work that waits', 200);
  const began = performance.now();
  await second.request('POST /approvals/{id}', { id: run.approvals?.[0]?.id ?? '', body: { decision: 'approve' } });
  do run = await sleep(200).then(() => second.request('GET /runs/{id}', { id: run.run_id }));
  while (run.status === 'queued' || run.status === 'running');
  expectTurns(run, 200);
  return model.askedAt() - began;
}

async function long(contenders: Contender[], model: TurnsModel): Promise<void> {
  const rows = [];
  for (const contender of contenders) {
    const [short, whole] = [await costOf(contender, 20), await costOf(contender, 200)];
    const restores = [];
    const replica = await contender.replica?.();
    for (let round = 0; replica && round <= ROUNDS; round++) restores.push(await restoreMs(contender, replica, model));
    rows.push({
      Runner: contender.name,
      '20 turns, KB': short.kb,
      '200 turns, KB': whole.kb,
      Growth: whole.kb / short.kb,
      '200 turns, ms': whole.ms,
      // The first warms the replica up.
      'Restore, ms': replica ? median(restores.slice(1)) : '',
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
    const theirs = await createDatabase(postgres.url);
    const ours = async (name: string, type: keyof typeof GRAPHS): Promise<Contender> => {
      const store = await createDatabase(postgres.url);
      const replica = (): Promise<Running> => started(serve(type, store, model));
      return { name, store, server: await replica(), replica };
    };
    const contenders = [
      { name: 'Stock LangGraph.js', store: theirs, server: await started(serveStock(theirs, model)) },
      await ours('Taskward, agent', 'agent'),
      await ours('Taskward, workflow with messages in state', 'workflow'),
    ];
    if (half !== 'long') await speed(contenders);
    if (half !== 'speed') await long(contenders, model);
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
    model.close();
    await postgres.remove();
  }
}
