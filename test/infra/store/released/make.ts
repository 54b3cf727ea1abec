// Writes the stores in this folder: `npx tsx test/infra/store/released/make.ts PATH`, where PATH is a built checkout of 0.1.0.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { pino } from 'pino';
import { stringify } from 'yaml';
import { serveModel } from '../../../support/model.ts';
import { findPostgres, startPostgres } from '../../../support/postgres.ts';
import { startShop, toolError } from '../../../support/shop.ts';
import { ADMIN, client, movableClock } from '../../../support/taskward.ts';
import { addWorkflow, agentScript, desk, refund, SECRET } from './desk.ts';

const bin = findPostgres();
assert(process.argv[2], 'Give the path of a built checkout of 0.1.0.');
assert(bin, "Set PG_BIN to the folder of PostgreSQL's programs.");
const released = resolve(process.argv[2]);
const { createGateway, listen, loadConfig } = await import(pathToFileURL(join(released, 'dist/index.js')).href);

async function fill(api, shop, clock) {
  const open = (order_id, user_id = 'ann') => api.open('desk', { order_id }, { user_id });
  const pay = async (task, order_id, amount) => assert.equal((await refund(task, order_id, amount)).status, 200);

  // Retention removes the first of these tasks, which leaves gaps and a fence among the subject's claims.
  const [removed, kept] = [await open('ORD-7'), await open('ORD-7')];
  await pay(removed, 'ORD-7', 10);
  await pay(kept, 'ORD-7', 270);
  await pay(removed, 'ORD-7', 11);
  await api.delete(`/state/${removed.id}`);
  clock.advance(31 * 86_400_000);
  while ((await removed.read()).status !== 404) await sleep(100);
  await pay(await open('Ord-7'), 'ORD-7', 30);

  const capped = await open('ORD-1');
  await pay(capped, 'ORD-1', 150);
  await pay(await open('ord-1 ', 'bob'), 'ORD-1', 60);
  await pay(await open('ORD-1', 'erin'), 'ORD-1', 40);
  // Only the erased user ever gave these two subjects, so nothing but a digest of each is left.
  await pay(await open('ORD-8', 'erin'), 'ORD-8', 280);
  await pay(await open('oRd-9x ', 'erin'), 'ORD-9X', 290);
  assert.equal((await api.delete('/users/erin')).body.journals, 3);

  shop.on.refund = () => toolError('The card was declined.');
  assert.equal((await refund(capped, 'ORD-1', 99, { tool_call_id: 'declined' })).body.status, 'error');
  delete shop.on.refund;

  const held = await open('ORD-2');
  const approval = (await refund(held, 'ORD-2', 400, { tool_call_id: 'held' })).body.approval_id;

  const doubted = await open('ORD-3');
  shop.failWith = () => 500;
  const doubt = (await refund(doubted, 'ORD-3', 230)).body.approval_id;
  const direct = await api.call('shop_refund', { order_id: 'ORD-4', amount: 40 }, { user_id: 'ann' });
  shop.failWith = undefined;

  const chat = async (task_type, order_id) => {
    const request = { message: 'Refund it.', task_type, user_id: 'ann', initial_context: { order_id } };
    const { body } = await api.post('/api/v1/chat', request);
    assert(body.approvals?.length || body.interrupts?.length, JSON.stringify(body));
    return body.run_id;
  };
  const [agentRun, workflowRun] = [await chat('desk', 'ORD-5'), await chat('flow', 'ORD-6')];

  assert.equal((await api.patch(`/state/${capped.id}/memory`, { facts: { printer: 'M435' } })).status, 200);
  const documents = [{ id: 'returns', title: 'Returns', text: 'A lamp may be returned within thirty days.' }];
  assert.equal((await api.post('/knowledge', { documents })).status, 200);

  const directApproval = (await api.call('shop_note', { text: 'Hello.' })).body.approval_id;
  const approvals = { approval, directApproval, doubt, directDoubt: direct.body.approval_id };
  assert(Object.values(approvals).every(Boolean));
  const tasks = { capped: capped.id, held: held.id, doubted: doubted.id };
  return { ...tasks, ...approvals, agentRun, workflowRun, journals: (await api.get('/audit/verify')).body.journals };
}

/** Fills a store, and gives the ids in it and the time at which it was left. */
async function make(dir, store) {
  const [shop, model] = [await startShop(() => {}), await serveModel(agentScript)];
  const file = join(dir, 'taskward.yaml');
  writeFileSync(file, stringify({ store, keys: { admin: { secret: ADMIN, role: 'admin' } }, ...desk(shop, model) }));
  const env = { TASKWARD_SECRET: SECRET };
  const clock = movableClock(Date.UTC(2026, 10, 1));
  const gateway = await createGateway({
    config: await loadConfig(file, env),
    env,
    clock,
    log: pino({ level: 'error' }),
  });
  const listener = await listen(gateway, { port: 0 });
  try {
    await gateway.servers.tried();
    return { ...(await fill(client(listener.url, ADMIN), shop, clock)), leftAt: clock() };
  } finally {
    await listener.close();
    await gateway.close();
  }
}

const save = (name, data) => writeFileSync(new URL(name, import.meta.url), data);
const dir = mkdtempSync(join(tmpdir(), 'taskward-released-'));
const postgres = await startPostgres(bin);
try {
  addWorkflow(dir, released);
  const ids = { sqlite: await make(dir, 'store.db'), postgres: await make(dir, postgres.url) };
  save('sqlite.db.gz', gzipSync(new Database(join(dir, 'store.db')).serialize()));
  const dump = execFileSync(join(bin, 'pg_dump'), ['--inserts', '--no-owner', postgres.url], { encoding: 'utf8' });
  // These lines are commands of psql, and the test loads the dump without it.
  save('postgres.sql.gz', gzipSync(dump.replace(/^\\(un)?restrict .*\n/gm, '')));
  save('ids.json', `${JSON.stringify(ids, null, 2)}\n`);
} finally {
  await postgres.remove();
  rmSync(dir, { recursive: true });
}
process.exit(0);
