// A long steady run, and then more load than the gateway can take.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { bearer, DESK_WITH_SUBJECT as DESK, toolCalls, wholeTask } from './support/desk.ts';
import { expectStatus, measure, withConnection } from './support/load.ts';
import { KEY, ROOT, type Running, startTaskward } from './support/processes.ts';
import { printTable } from './support/report.ts';

const MINUTES = Number(process.env.BENCH_MINUTES ?? 20);
const TASKS_A_SECOND = 40;

/** Tasks open, make a call, and end: half are closed, and half are left to expire. */
async function soak(): Promise<void> {
  const server = await startTaskward({ ...DESK, task_types: { work: { ...DESK.task_types.work, timeout: '5s' } } });
  const rows: Record<string, number>[] = [];
  const began = performance.now();
  await withConnection(server.url, async (send) => {
    for (let tasks = 1; rows.length < 10; tasks++) {
      const id = await wholeTask(send, `ORD-${tasks}`);
      if (tasks % 2) expectStatus(await send({ method: 'DELETE', path: `/state/${id}`, headers: bearer(KEY) }), 200);
      await sleep(Math.max(0, began + (1000 * tasks) / TASKS_A_SECOND - performance.now()));
      const minute = (performance.now() - began) / 60_000;
      if (minute < (MINUTES * (rows.length + 1)) / 10) continue;
      const children = execFileSync('pgrep', ['-P', String(server.pid)], { encoding: 'utf8' })
        .trim()
        .split('\n').length;
      const handles = readdirSync(`/proc/${server.pid}/fd`).length;
      rows.push({ Minute: minute, Tasks: tasks, 'RSS MB': server.memory(), Handles: handles, Children: children });
    }
  }).finally(() => server.stop());
  printTable(`A soak at ${TASKS_A_SECOND} tasks a second`, rows);
}

/** Sends `count` calls at once, each on its own connection, to a server that takes 200 ms over one. */
async function flood({ url }: Running, count: number): Promise<Record<string, number>> {
  const outcomes = await Promise.all(
    Array.from({ length: count }, (_, n) =>
      withConnection(url, async (send) => {
        const body = { tool_name: 'slow_echo', arguments: { text: `${count} ${n}`, after: 200 } };
        return (await send({ path: '/mcp/call', headers: bearer(KEY), body })).status;
      }).catch(() => 0),
    ),
  );
  const [served = 0, shed = 0] = [200, 503].map((wanted) => outcomes.filter((status) => status === wanted).length);
  return { 'Calls at once': count, Served: served, 'Refused with 503': shed, Other: count - served - shed };
}

async function overload(): Promise<void> {
  const slow = { command: process.execPath, args: [`${ROOT}/test/infra/servers/stdio-server.js`] };
  const roles = { bench: { ...DESK.roles.bench, direct_tools: ['slow_*'] } };
  const server = await startTaskward({ ...DESK, roles, servers: { ...DESK.servers, slow } });
  try {
    const rows = [await flood(server, 1000), await flood(server, 3 * (128 + 2048))];
    const after = await measure({
      url: server.url,
      connections: 32,
      seconds: 3,
      open: toolCalls('2025-11-25', 'echo_echo'),
    });
    printTable('Three times what one server may hold', rows);
    printTable('Straight afterwards', [{ 'Calls/s': after.perSecond, 'p99 ms': after.p99, 'RSS MB': server.memory() }]);
  } finally {
    await server.stop();
  }
}

/** The soak is run only when asked for, by `soak long`. */
export async function run(part?: string): Promise<void> {
  await (part === 'long' ? soak() : overload());
}
