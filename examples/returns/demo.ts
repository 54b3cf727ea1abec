// `npm start`: serves this example, takes a return and a durable refund through it, and stays up for a client of your own.
import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { handleLateParcel } from './late-parcel.ts';
import { unpaidOrderLike } from './shop/database.ts';

const shopFile = join(import.meta.dirname, '.taskward/shop.db');
const ORDER = unpaidOrderLike(shopFile, 'ORD-1001');
const taskward = join(import.meta.dirname, '../../dist/cli/main.js');
const config = join(import.meta.dirname, 'taskward.yaml');
const keyFile = join(import.meta.dirname, '.taskward/admin.key');

/** Starts `taskward serve` with this script's own arguments, such as `--port 8701`, and gives its URL. */
async function serve(): Promise<string> {
  const server = spawn(process.execPath, [taskward, 'serve', '--config', config, ...process.argv.slice(2)], {
    stdio: ['ignore', 'pipe', 'inherit'],
    env: { TASKWARD_LOG: 'warn', ...process.env },
  });
  server.on('exit', (code) => process.exit(code ?? 1));
  process.on('exit', () => server.kill());
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => server.kill());
  for await (const line of createInterface(server.stdout)) {
    const url = /serving on (\S+)/.exec(line)?.[1];
    if (url) return url;
  }
  return new Promise(() => {});
}

/** Your application's part: a request with its key. Only a task's token is handed to an agent. */
async function post<T>(url: string, body: object): Promise<T> {
  const response = await fetch(url, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${readFileSync(keyFile, 'utf8').trim()}`,
      'content-type': 'application/json',
      'idempotency-key': randomUUID(),
    },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

function contextOf(order_id: string): object {
  return { order_id, customer_tone: 'worried', priority_level: 2 };
}

function openTask(url: string, timeout_seconds?: number): Promise<{ state_id: string; token: string }> {
  const task = { user_id: 'u-1042', task_type: 'return_processing', initial_context: contextOf(ORDER) };
  return post(`${url}/state`, { ...task, timeout_seconds });
}

const url = await serve();
const task = await openTask(url);
console.log(`\nA customer asks where order ${ORDER} is. An MCP client handles it in task ${task.state_id}:\n`);
await handleLateParcel(url, task.token, ORDER);

console.log('\nIts audit trail:\n');
spawnSync(process.execPath, [taskward, 'audit', task.state_id, '--config', config], { stdio: 'inherit' });

const lamp = unpaidOrderLike(shopFile, 'ORD-2001');
const run = await post<{ run_id: string; state_id: string; status: string; approvals?: { id: string }[] }>(
  `${url}/api/v1/chat`,
  {
    message: 'My lamp is nine days late. I would like my money back.',
    user_id: 'u-2077',
    task_type: 'late_refund',
    initial_context: contextOf(lamp),
  },
);
console.log(`
Another customer wants a refund of 240 on ${lamp}. Taskward runs the workflow in late-refund.ts, and its run
${run.run_id} is ${run.status}: a supervisor must approve. It survives a restart, and then refunds once.

    npx taskward approvals approve ${run.approvals?.[0]?.id} --config ${relative('.', config)}
    npx taskward audit ${run.state_id} --config ${relative('.', config)}`);

const yours = await openTask(url, 86_400);
const authorization = `Bearer ${yours.token}`;
console.log(`
Taskward is serving on ${url}. A new task on ${ORDER} is open for a day, for a client of your own.

  In an MCP client's config:
    ${JSON.stringify({ mcpServers: { taskward: { type: 'http', url: `${url}/mcp`, headers: { Authorization: authorization } } } })}

  With curl:
    curl '${url}/tool?name=shop_lookup' -H 'Authorization: ${authorization}' --json '{"params":{"order_id":"${ORDER}"}}'

  Then see what it did:
    npx taskward audit ${yours.state_id} --config ${relative('.', config)}

The admin key, which opens more tasks, is in ${relative('.', keyFile)}. Ctrl-C stops the server.
`);
spawnSync(process.execPath, [taskward, 'console', '--config', config], { stdio: 'inherit' });
