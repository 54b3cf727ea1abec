import { setTimeout as sleep } from 'node:timers/promises';
import type { ApprovalView } from '../../src/lib/contracts/approvals.ts';
import type { Verification } from '../../src/lib/contracts/audit.ts';
import type { RunView } from '../../src/lib/contracts/runs.ts';
import { type Postgres, queryPostgres, startPostgres } from '../../test/support/postgres.ts';
import { Cluster } from './cluster.ts';
import { type FaultSignal, Faults } from './faults.ts';
import { CAP, type RefundDesk, serveDesk } from './refund-desk.ts';

/** Each round of faults has its share of the runs, sent evenly over this time. */
const SENDING_MS = 7500;
const SETTLE_MS = 30_000;

export interface ChaosReport {
  /** Each list names the runs, refunds or processes that broke one guarantee. */
  broken: Record<'lostRuns' | 'paidTwice' | 'pastTheCap' | 'misrecorded' | 'damaged' | 'crashed', string[]>;
  counts: Record<'runs' | 'refunds' | 'refusedByCap' | 'unknownOutcomes' | 'journals' | 'faults', number>;
  /** The milliseconds from each signal until another runner took over a run of the signalled process. */
  takeovers: Record<FaultSignal, number[]>;
}

/** Two runs share each order, and together ask for more than its cap. */
function submit(cluster: Cluster, index: number): Promise<RunView> {
  const order_id = `o${index >> 1}`;
  const chat = { task_type: 'returns', user_id: `u${index}`, initial_context: { order_id }, wait: false };
  const message = `r${index} on ${order_id}`;
  return cluster.send('/api/v1/chat', { ...chat, message }, { 'idempotency-key': message.replaceAll(' ', '-') });
}

/** Acts as the person who asks the shop whether a refund of unknown outcome was paid. */
async function settleUnknownOutcomes(cluster: Cluster, { paid }: RefundDesk, faults: Faults): Promise<void> {
  const { approvals } = await cluster.send<{ approvals: ApprovalView[] }>('/approvals');
  const decide = async ({ id, args }: ApprovalView): Promise<void> => {
    const happened = paid.some(({ ref }) => ref === args.ref);
    // As docs/replicas.md advises.
    if (happened || faults.frozen === 0)
      await cluster.send(`/approvals/${id}`, { decision: happened ? 'happened' : 'did_not_happen' });
  };
  await Promise.all(approvals.map(decide));
}

async function takeoversIn({ url }: Postgres, { signals }: Faults): Promise<ChaosReport['takeovers']> {
  const rows = await queryPostgres(
    url,
    `select at, lag(at) over run as since, lag(payload::json->>'process') over run as holder,
     payload::json->>'process' as taker
     from events where type like 'run.%' window run as (partition by journal_id order by seq)`,
  );
  const times: ChaosReport['takeovers'] = { SIGKILL: [], SIGSTOP: [] };
  for (const { at, since, holder, taker } of rows) {
    const hit = signals.get(String(holder))?.findLast((signal) => Number(since) <= signal.at && signal.at < Number(at));
    if (hit && taker && taker !== holder) times[hit.signal].push(Number(at) - hit.at);
  }
  return times;
}

async function verifyAll(cluster: Cluster, after?: string): Promise<Verification[]> {
  const page = await cluster.send<Verification>(`/audit/verify${after ? `?after=${after}` : ''}`);
  return [page, ...(page.next ? await verifyAll(cluster, page.next) : [])];
}

async function audit(
  postgres: Postgres,
  cluster: Cluster,
  { paid }: RefundDesk,
  faults: Faults,
  accepted: RunView[],
): Promise<ChaosReport> {
  const column = async (query: string): Promise<string[]> =>
    (await queryPostgres(postgres.url, query)).map((row) => String(Object.values(row)[0]));
  const lostRuns = [];
  for (const [index, { run_id }] of accepted.entries()) {
    const run = await cluster.send<RunView>(`/runs/${run_id}`);
    if (run.reply !== `Done r${index}.`) lostRuns.push(JSON.stringify(run));
  }
  const refs = paid.map(({ ref }) => ref);
  const totals = new Map<string, number>();
  for (const { order_id, amount } of paid) totals.set(order_id, (totals.get(order_id) ?? 0) + amount);
  const recorded = await column(`
    select started.payload::json->'args'->>'ref' from events started join lateral (
      select payload::json->>'status' as status from events where journal_id = started.journal_id
      and type = 'call.finished' and (payload::json->>'call')::int = started.seq order by seq desc limit 1
    ) ended on status = 'success' where type = 'call.started'`);
  const pages = await verifyAll(cluster);
  const count = async (type: string): Promise<number> =>
    (await column(`select 1 from events where type = '${type}'`)).length;
  return {
    broken: {
      lostRuns,
      paidTwice: refs.filter((ref, index) => refs.indexOf(ref) !== index),
      pastTheCap: [...totals].flatMap(([order, total]) => (total > CAP ? order : [])),
      misrecorded: [...refs, ...recorded].filter((ref) => refs.includes(ref) !== recorded.includes(ref)),
      damaged: pages.flatMap(({ damaged }) => damaged.map(({ problem }) => problem)),
      crashed: cluster.all.flatMap(({ isRunning, output }) => (isRunning ? [] : output.slice(-2000))),
    },
    counts: {
      runs: (await column('select id from runs')).length,
      refunds: paid.length,
      refusedByCap: await count('call.refused'),
      unknownOutcomes: await count('approval.opened'),
      journals: pages.reduce((sum, { journals }) => sum + journals, 0),
      faults: [...faults.signals.values()].flat().length + faults.restarts,
    },
    takeovers: await takeoversIn(postgres, faults),
  };
}

/**
 * Sends runs that pay refunds to two gateways and three runners, while faults are injected into them and their
 * PostgreSQL.
 */
export async function runChaos(postgresBin: string, runs: number, rounds: number): Promise<ChaosReport> {
  const [postgres, desk] = await Promise.all([startPostgres(postgresBin), serveDesk()]);
  const cluster = new Cluster({ store: postgres.url, ...desk.config }, 2, 3);
  const faults = new Faults(cluster, postgres);
  let deadline = Infinity;
  const accepted: Promise<RunView>[] = [];
  const injectFaults = async (): Promise<void> => {
    for (let round = 0; round < rounds; round++) {
      const [from, to] = [accepted.length, Math.round((runs * (round + 1)) / rounds)];
      for (let index = from; index < to; index++)
        accepted.push(sleep(((index - from) * SENDING_MS) / (to - from)).then(() => submit(cluster, index)));
      await sleep(2000);
      await faults.round(round);
    }
    deadline = Date.now() + SETTLE_MS;
  };
  const settleUntilDone = async (): Promise<void> => {
    const ended = async (): Promise<boolean> =>
      (await queryPostgres(postgres.url, `select from runs where status in ('completed', 'failed')`)).length >= runs;
    while (deadline === Infinity || (Date.now() < deadline && !(await ended())))
      await Promise.all([settleUnknownOutcomes(cluster, desk, faults), sleep(300)]);
  };
  try {
    await cluster.start();
    await Promise.all([injectFaults(), settleUntilDone()]);
    return await audit(postgres, cluster, desk, faults, await Promise.all(accepted));
  } finally {
    deadline = 0;
    desk.close();
    await cluster.remove();
    await postgres.remove();
  }
}
