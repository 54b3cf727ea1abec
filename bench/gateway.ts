import { createDatabase, findPostgres, startPostgres } from '../test/support/postgres.ts';
import { DESK, DESK_WITH_SUBJECT, toolCalls, wholeTask } from './support/desk.ts';
import { type Figures, type Load, measure } from './support/load.ts';
import { agentgateway, type Peer, peers, startDirect } from './support/peers.ts';
import { type Running, startTaskward } from './support/processes.ts';
import { printTable } from './support/report.ts';

const SECONDS = Number(process.env.BENCH_SECONDS ?? 5);
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);
const CONNECTIONS = 32;

interface Contender {
  name: string;
  isPeer?: boolean;
  rounds?: number;
  warmUp?: number;
  start(): Promise<Running>;
  open(server: Running): Load['open'];
}

type Result = Figures & Contender & { memory: number };

function asContender(peer: Peer): Contender {
  return { ...peer, isPeer: true, open: (server) => toolCalls(peer.revision, peer.tool, server) };
}

/** The contenders take turns, each on a fresh process, and the median round of each is reported. */
async function race(contenders: Contender[], connections: number, rounds = ROUNDS): Promise<Result[]> {
  const results: Result[] = [];
  for (let round = 0; round < rounds; round++) {
    for (const contender of contenders.filter((each) => round < (each.rounds ?? rounds))) {
      const server = await contender.start();
      try {
        const load = { url: server.url, connections, seconds: SECONDS, warmUp: contender.warmUp };
        const figures = await measure({ ...load, open: contender.open(server) });
        results.push({ ...contender, ...figures, memory: server.memory() });
      } finally {
        await server.stop();
      }
    }
  }
  const byRate = results.sort((a, b) => a.perSecond - b.perSecond);
  const middle = (own: Result[]): Result | [] => own[own.length >> 1] ?? [];
  return contenders.flatMap(({ name }) => middle(byRate.filter((result) => result.name === name)));
}

function print(title: string, results: Result[]): void {
  const best = Math.max(0, ...results.filter(({ isPeer }) => isPeer).map(({ perSecond }) => perSecond));
  const rows = results.map(({ name, perSecond, p50, p99, memory }) => ({
    Gateway: name,
    'Requests/s': perSecond,
    ...(best > 0 && { 'To best peer': perSecond / best }),
    'p50 ms': p50,
    'p99 ms': p99,
    'RSS MB': memory,
  }));
  printTable(title, rows);
}

/** `only` is a pattern for the rows to run. */
export async function run(only = ''): Promise<void> {
  const bin = findPostgres();
  const postgres = bin ? await startPostgres(bin) : console.log('PostgreSQL is not installed, so it is left out.');
  const stores: [string, (config?: object) => Promise<Running>][] = [
    ['SQLite', (config = DESK) => startTaskward({ ...config })],
  ];
  if (postgres)
    stores.push([
      'PostgreSQL',
      async (config = DESK) => startTaskward({ ...config, store: await createDatabase(postgres.url) }),
    ]);
  const chosen = (contenders: Contender[]): Contender[] => contenders.filter(({ name }) => new RegExp(only).test(name));

  const onMcp = chosen([
    { name: 'Direct, no gateway', start: startDirect, open: () => toolCalls('2025-11-25', 'echo', {}) },
    ...stores.flatMap(([store, start]) =>
      (['2025-11-25', '2026-07-28'] as const).map((revision) => ({
        name: `Taskward, ${revision}, ${store}`,
        start,
        open: () => toolCalls(revision, 'echo_echo'),
      })),
    ),
    {
      name: 'Taskward, results not masked, SQLite',
      start: () => startTaskward({ ...DESK, masking: { results: [] } }),
      open: () => toolCalls('2025-11-25', 'echo_echo'),
    },
    {
      name: 'Taskward, with a subject, SQLite',
      start: () => startTaskward(DESK_WITH_SUBJECT),
      open: () => toolCalls('2025-11-25', 'echo_echo'),
    },
    ...peers().map(asContender),
  ]);
  const echo = await startDirect();
  const url = `${echo.url}/mcp`;
  const inProduction = chosen([
    ...stores.map(([name, start]) => ({
      name: `Taskward, ${name}, HTTP server`,
      start: () => start({ ...DESK_WITH_SUBJECT, servers: { echo: { url } } }),
      open: () => toolCalls('2025-11-25', 'echo_echo'),
    })),
    ...agentgateway(url).map((peer) => asContender({ ...peer, name: `${peer.name}, HTTP server` })),
  ]);
  const wholeTasks: Load['open'] = (send, connection) =>
    Promise.resolve(async (round) => void (await wholeTask(send, `ORD-${connection}-${round}`)));
  const onRest = chosen(stores.map(([store, start]) => ({ name: `REST, ${store}`, start, open: () => wholeTasks })));

  try {
    print(`tools/call on /mcp, ${CONNECTIONS} connections`, await race(onMcp, CONNECTIONS));
    print('The same to an HTTP server, in tasks with a subject', await race(inProduction, CONNECTIONS));
    const alone = onMcp.filter(({ name }) => /Direct|Taskward, 2025|agentgateway|sessions/.test(name));
    print('The same, one call at a time', await race(alone, 1, 1));
    print(`/state, /intent and /tool in turn, ${CONNECTIONS} connections`, await race(onRest, CONNECTIONS));
  } finally {
    await echo.stop();
    await postgres?.remove();
  }
}
