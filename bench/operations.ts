// What the metrics add to a plain call, and how fast a store is backed up and moved.
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { createGateway, type Gateway } from '../src/app/gateway.ts';
import { parseConfig } from '../src/config/load.ts';
import type { CommitListener } from '../src/core/journal/journals.ts';
import { Backups } from '../src/ops/backup/backup.ts';
import { callLogger } from '../src/ops/telemetry/call-log.ts';
import { Metrics } from '../src/ops/telemetry/metrics.ts';
import { findPostgres, startPostgres } from '../test/support/postgres.ts';
import { ECHO } from './support/processes.ts';
import { printTable } from './support/report.ts';

const CALLS = Number(process.env.BENCH_CALLS ?? 20_000);
const ROUNDS = 300_000;
const ENV = { TASKWARD_SECRET: 'the-secret-of-the-benchmark-0123456789' };
const log = pino({ level: 'silent' });

async function fill({ access, calls }: Gateway, count: number): Promise<void> {
  const caller = access.authenticate(`Bearer ${access.operatorKey}`);
  const connection = async (): Promise<void> => {
    while (count-- > 0)
      await calls.call(caller, { tool: 'echo_echo', args: { order_id: `ORD-${count}`, message: `Message ${count}` } });
  };
  await Promise.all(Array.from({ length: 32 }, connection));
}

/**
 * The cost is too small to show end to end, so the commits of one real call are replayed to the listeners many times.
 */
async function microsecondsACall(gateway: Gateway): Promise<number> {
  const commits: Parameters<CommitListener>[] = [];
  const stop = gateway.journals.onCommit((...commit) => commits.push(commit));
  await fill(gateway, 1);
  stop();
  const metrics = new Metrics(gateway);
  const listeners: CommitListener[] = [(events, state) => metrics.countEvents(events, state), callLogger(gateway)];
  const before = process.cpuUsage();
  for (let round = 0; round < ROUNDS; round++)
    for (const commit of commits) for (const listener of listeners) listener(...commit);
  return process.cpuUsage(before).user / ROUNDS;
}

export async function run(): Promise<void> {
  const dir = mkdtempSync(join(tmpdir(), 'taskward-bench-'));
  const config = parseConfig(join(dir, 'taskward.yaml'), JSON.stringify({ servers: { echo: ECHO } }), ENV);
  const gateway = await createGateway({ config, env: ENV, log });
  await gateway.servers.tried();
  printTable('Metrics and the call log', [{ 'µs of processor a call': await microsecondsACall(gateway) }]);
  await fill(gateway, CALLS).finally(() => gateway.close());

  const backups = new Backups(ENV, log);
  const bin = findPostgres();
  const postgres = bin ? await startPostgres(bin) : undefined;
  const copies = {
    'backup of SQLite': () => backups.backUp(config.store, join(dir, 'one.db')),
    ...(postgres && {
      'move to PostgreSQL': () => backups.move(config.store, postgres.url),
      'backup of PostgreSQL': () => backups.backUp(postgres.url, join(dir, 'two.db')),
    }),
  };
  try {
    const rows = [];
    for (const [work, copy] of Object.entries(copies)) {
      const began = performance.now();
      const { journals } = await copy();
      const seconds = (performance.now() - began) / 1000;
      rows.push({ work, journals, MB: statSync(config.store).size / 1e6, seconds, 'journals/s': journals / seconds });
    }
    printTable('Copying a store and verifying every chain', rows);
  } finally {
    await postgres?.remove();
    rmSync(dir, { recursive: true });
  }
}
