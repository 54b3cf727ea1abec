// Gateways and runners as real processes on one PostgreSQL. `npm run bench -- replicas chaos` runs one part:
// `chaos`, `waiting` or `speed`.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunView } from '../src/lib/contracts/runs.ts';
import { findPostgres, queryPostgres, startPostgres } from '../test/support/postgres.ts';
import { runChaos } from './support/chaos.ts';
import { Cluster } from './support/cluster.ts';
import { expectStatus, measure, percentile } from './support/load.ts';
import { ECHO, KEY } from './support/processes.ts';
import { printTable } from './support/report.ts';
import { serveTurns } from './support/turns.ts';

const RUNS = Number(process.env.BENCH_RUNS ?? 1000);
const WAITING_RUNS = Number(process.env.BENCH_RUNS ?? 10_000);
const headers = { authorization: `Bearer ${KEY}` };

async function chaos(bin: string): Promise<void> {
  const { broken, counts, takeovers } = await runChaos(bin, RUNS, Math.ceil(RUNS / 170));
  const tally = Object.entries(broken).map(([promise, cases]): [string, number] => [promise, cases.length]);
  printTable('Chaos on 2 gateways and 3 runners', [{ ...counts, ...Object.fromEntries(tally) }]);
  printTable(
    'Seconds until another runner has the run',
    Object.entries(takeovers).map(([after, times]) => {
      const at = (share: number): number => percentile(times, share) / 1000;
      return { after, runs: times.length, least: at(0), median: at(0.5), most: at(1) };
    }),
  );
  if (tally.some(([, cases]) => cases > 0)) throw new Error(`A promise was broken: ${JSON.stringify(broken)}`);
}

async function withCluster(
  bin: string,
  gateways: number,
  work: (cluster: Cluster, store: string) => Promise<void>,
): Promise<void> {
  const [postgres, model] = await Promise.all([startPostgres(bin), serveTurns()]);
  const [tools, agent] = [['echo_echo'], {}];
  const config = {
    store: postgres.url,
    model: { name: 'scripted', base_url: model.url },
    servers: { echo: ECHO },
    task_types: {
      agent: { tools, agent },
      waits: { tools, agent, rules: [{ name: 'all', tools, approve_if: 'true' }] },
    },
  };
  const cluster = new Cluster(config, gateways, 1);
  try {
    await cluster.start();
    await work(cluster, postgres.url);
  } finally {
    model.close();
    await cluster.remove();
    await postgres.remove();
  }
}

/** The first thousand runs also compile the code and grow the heap to its working size, so they are shown apart. */
async function waiting(cluster: Cluster, store: string): Promise<void> {
  const rows = [];
  let parked = 0;
  for (const goal of [0, 1000, 1000 + WAITING_RUNS / 2, 1000 + WAITING_RUNS]) {
    const chat = { message: '1 turns', task_type: 'waits', wait: false };
    const sendSome = async (): Promise<void> => {
      while (parked < goal) await cluster.send('/api/v1/chat', { ...chat, user_id: `u${parked++}` });
    };
    await Promise.all(Array.from({ length: 16 }, sendSome));
    while ((await queryPostgres(store, `select from runs where status = 'waiting'`)).length < goal) await sleep(500);
    await sleep(2000);
    for (const replica of cluster.all) rows.push({ part: replica.part, runs: goal, ...(await replica.memory()) });
  }
  printTable('Memory in MB, with runs that wait for approval', rows);
}

async function speed(cluster: Cluster): Promise<void> {
  const url = cluster.gateways[0]?.url ?? '';
  const rows = [];
  for (const connections of [1, 16, 64]) {
    const body = { message: '5 turns', task_type: 'agent', user_id: 'ann' };
    const figures = await measure({
      url,
      connections,
      seconds: 4,
      open: (send) =>
        Promise.resolve(async () => {
          const text = expectStatus(await send({ path: '/api/v1/chat', headers, body }), 200);
          if ((JSON.parse(text) as RunView).status !== 'completed') throw new Error(`A run went wrong: ${text}`);
        }),
    });
    rows.push({ connections, 'runs/s': figures.perSecond, 'p50 ms': figures.p50, 'p99 ms': figures.p99 });
  }
  printTable('Chat with 5 tool turns, through a gateway and a runner', rows);

  const calls = [];
  for (const replicas of [1, 2]) {
    const { state_id } = await cluster.send<RunView>('/state', {
      task_type: 'agent',
      user_id: `u${replicas}`,
      initial_context: {},
    });
    const times = [];
    for (let call = 0; call < 400; call++) {
      const body = JSON.stringify({ state_id, params: { order_id: `ORD-${call}`, message: 'Hello.' } });
      const target = `${cluster.gateways[call % replicas]?.url}/tool?name=echo_echo`;
      const began = performance.now();
      const response = await fetch(target, {
        method: 'POST',
        headers: { ...headers, 'content-type': 'application/json' },
        body,
      });
      expectStatus({ status: response.status, text: await response.text() }, 200);
      times.push(performance.now() - began);
    }
    calls.push({
      gateways: replicas,
      'calls 1–50': percentile(times.slice(0, 50), 0.5),
      'calls 351–400': percentile(times.slice(-50), 0.5),
    });
  }
  printTable("Median ms of one task's calls, sent to each gateway in turn", calls);
}

export async function run(part?: string): Promise<void> {
  const bin = findPostgres();
  if (!bin) return console.log('PostgreSQL is not installed, so replicas are not measured. Set PG_BIN.');
  if (!part || part === 'chaos') await chaos(bin);
  if (!part || part === 'waiting') await withCluster(bin, 1, waiting);
  if (!part || part === 'speed') await withCluster(bin, 2, speed);
}
