// How soon each view of the console can be used, in Chromium with an empty cache, on a store of 100,000 tasks.
// `npm run bench -- console PostgreSQL` uses that store. BENCH_DIR names a folder in which SQLite's is kept between runs.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { stringify } from 'yaml';
import { createGateway, type Gateway } from '../src/app/gateway.ts';
import { loadConfig } from '../src/config/load.ts';
import { createLog } from '../src/infra/masking/log.ts';
import { launchChromium } from '../test/support/chromium.ts';
import { findPostgres, startPostgres } from '../test/support/postgres.ts';
import { ECHO, KEY, ROOT, startServer } from './support/processes.ts';
import { printTable } from './support/report.ts';

const TASKS = Number(process.env.BENCH_TASKS ?? 100_000);
const LONG_TASK_EVENTS = 10_000;
const AT_ONCE = 250;
const ROUNDS = 5;
const HOUR = 3_600_000;
const ENV = { ...process.env, TASKWARD_SECRET: 'the-secret-of-the-benchmark-0123456789', TASKWARD_LOG: 'warn' };

const CONFIG = {
  keys: { bench: { secret: KEY, role: 'admin' } },
  servers: { shop: ECHO },
  task_types: {
    desk: { tools: ['shop_*'], rules: [{ name: 'ask', tools: ['shop_*'], approve_if: 'args.message == "ask"' }] },
    flow: { workflow: join(ROOT, 'test/console/workflow.js') },
  },
};

/** The ids of the long task, its approval and a run. */
type SampleIds = Record<'task' | 'approval' | 'run', string>;

/** Fills the store through the pipeline, as if over the last hour. */
async function fill(gateway: Gateway, setTime: (at: number) => void): Promise<SampleIds> {
  const caller = gateway.access.authenticate(`Bearer ${KEY}`);
  const call = (stateId: string, message: string, tool = 'shop_echo'): Promise<{ approvalId?: string }> =>
    gateway.calls.call(caller, { stateId, tool, args: { order_id: 'ORD-1001', message } });
  const open = async (user_id: string): Promise<string> =>
    (await gateway.tasks.open(caller, { user_id, task_type: 'desk', initial_context: {}, timeout_seconds: 86_400 }))
      .state_id;
  const repeat = async (times: number, work: (index: number) => Promise<unknown>): Promise<void> => {
    for (let from = 0; from < times; from += AT_ONCE)
      await Promise.all(Array.from({ length: Math.min(AT_ONCE, times - from) }, (_, index) => work(from + index)));
  };

  const began = Date.now() - HOUR;
  await repeat(TASKS, async (index) => {
    setTime(began + Math.round((index / TASKS) * HOUR));
    const id = await open(`user-${index}`);
    if (index % 50 === 0) await call(id, 'hello', 'no_such_tool').catch(() => {});
    if (index % 4 === 0) await call(id, index % 500 === 0 ? 'ask' : 'hello');
  });
  const task = await open('talkative');
  await repeat(LONG_TASK_EVENTS / 2 - 1, (index) => call(task, `message ${index}`));
  const { approvalId: approval = '' } = await call(task, 'ask');

  const documents = Array.from({ length: 1000 }, (_, index) => ({
    id: `policy-${index}`,
    title: `Policy ${index}`,
    text: `A parcel that is ${index} days late earns a coupon.`,
    metadata: {},
  }));
  await gateway.knowledge.add(caller, documents);
  const run = await gateway.runs.start(caller, {
    message: 'It jams',
    task_type: 'flow',
    user_id: 'ann',
    stream: false,
    wait: true,
  });
  await gateway.runs.waitUntilStopped(caller, run);
  return { task, approval, run: run.run_id };
}

async function prepare(file: string): Promise<SampleIds> {
  let now = Date.now() - HOUR;
  const gateway = await createGateway({
    config: await loadConfig(file, ENV),
    env: ENV,
    clock: () => now,
    log: createLog('warn'),
  });
  await gateway.servers.tried();
  return fill(gateway, (at) => (now = at)).finally(() => gateway.close());
}

/** Milliseconds, by the page's own clock, from the start of navigation to the frame in which `selector` matches. */
function timeUntil(page: Page, selector: string): Promise<number> {
  return page.evaluate(`new Promise((resolve, reject) => {
    const look = () => document.querySelector(${JSON.stringify(selector)}) ? resolve(performance.now()) : requestAnimationFrame(look);
    look();
    setTimeout(() => reject(new Error('The page shows only: ' + document.body.innerText.slice(0, 500))), 20000);
  })`);
}

async function signedInPage(browser: Browser, origin: string): Promise<Page> {
  const localStorage = [{ name: 'taskward.credential', value: KEY }];
  const page = await browser.newPage({
    storageState: { cookies: [], origins: [{ origin, localStorage }] },
    locale: 'en',
  });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Network.enable');
  await devtools.send('Network.setCacheDisabled', { cacheDisabled: true });
  return page;
}

async function measure(page: Page, url: string, view: string, selector: string): Promise<number[]> {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    // Going from one view to another would load nothing.
    await page.goto(`${url}/livez`);
    await page.goto(`${url}/#/${view}`, { waitUntil: 'commit' });
    times.push(await timeUntil(page, selector));
  }
  console.error(`${view}: ${times.map(Math.round).join(', ')} ms`);
  return times.sort((a, b) => a - b);
}

export async function run(store = 'SQLite'): Promise<void> {
  const dir = process.env.BENCH_DIR ?? mkdtempSync(join(tmpdir(), 'taskward-bench-'));
  const file = join(dir, 'taskward.yaml');
  const browser = await launchChromium();
  const postgres = store === 'PostgreSQL' ? await startPostgres(findPostgres() ?? '') : undefined;
  writeFileSync(file, stringify({ ...CONFIG, store: postgres?.url }));
  try {
    const filled = join(dir, 'filled.json');
    if (postgres || !existsSync(filled)) writeFileSync(filled, JSON.stringify(await prepare(file)));
    const { task, approval, run } = JSON.parse(readFileSync(filled, 'utf8')) as SampleIds;

    const views = [
      ['Overview', 'overview', '.reports tbody'],
      ['Tasks', 'tasks', '.tasks tbody'],
      ['Tasks, a search that matches none', 'tasks?search=nobody', '.empty'],
      ['The long task', `tasks/${task}`, '[role=option]'],
      ['The long task, every event read', `tasks/${task}`, '.actions button:last-child:enabled'],
      ["The long task's approval", `approvals/${approval}`, '.decision'],
      ['A run, with its graph', `runs/${run}`, '.graph'],
      ['Tools', 'tools', '.sheet form'],
      ['Knowledge search', 'knowledge?query=late+parcel', '.passage'],
    ] as const;
    const command = [process.execPath, join(ROOT, 'dist/cli/main.js'), 'serve', '--config', file, '--port'];
    const server = await startServer((port) => [...command, String(port)], '/healthz', ENV);
    const rows = [];
    try {
      const page = await signedInPage(browser, server.url);
      for (const [View, view, selector] of views) {
        const times = await measure(page, server.url, view, selector);
        rows.push({ View, 'Median ms': times[ROUNDS >> 1] ?? 0, 'Slowest ms': times.at(-1) ?? 0 });
      }
    } finally {
      await server.stop();
    }
    printTable(`The console on ${store}: ${TASKS.toLocaleString('en')} tasks, and one of 10,000 events`, rows);
  } finally {
    await Promise.all([browser.close(), postgres?.remove()]);
    if (!process.env.BENCH_DIR) rmSync(dir, { recursive: true });
  }
}
