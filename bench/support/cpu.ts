import { readdirSync, readFileSync } from 'node:fs';
import { queryPostgres } from '../../test/support/postgres.ts';
import type { Running } from './processes.ts';

/** The processor time of each thread of these processes so far, in milliseconds. It needs Linux. */
function threadTimes(pids: number[]): Map<string, number> {
  const times = new Map<string, number>();
  for (const pid of pids) {
    try {
      for (const thread of readdirSync(`/proc/${pid}/task`))
        times.set(thread, parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8')) / 1e6);
    } catch {
      // The process has ended.
    }
  }
  return times;
}

/** The processor time that one round of `work` takes on average, in the gateways and in their database connections. */
export async function cpuTime(
  store: string,
  gateways: Running[],
  rounds: number,
  work: (round: number) => Promise<unknown>,
): Promise<number> {
  const read = async (): Promise<Map<string, number>> => {
    const others = 'select pid from pg_stat_activity where datname = current_database() and pid != pg_backend_pid()';
    const backends = store.startsWith('postgres') ? await queryPostgres(store, others) : [];
    return threadTimes([...gateways, ...backends].map(({ pid }) => Number(pid)));
  };
  const before = await read();
  for (let round = 0; round < rounds; round++) await work(round);
  let total = 0;
  for (const [thread, time] of await read()) total += time - (before.get(thread) ?? 0);
  return total / rounds;
}
