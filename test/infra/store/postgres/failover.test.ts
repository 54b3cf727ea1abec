import { describe, expect, onTestFinished, test } from 'vitest';
import { agentProject, withRuns } from '../../../services/runs/support.ts';
import { PGBOUNCER, startPgBouncer } from '../../../support/pgbouncer.ts';
import { findPostgres, queryPostgres, startPostgres } from '../../../support/postgres.ts';
import { startRelay } from '../../../support/relay.ts';
import { embedTaskward } from '../../../support/taskward.ts';

const bin = findPostgres();

async function start(options) {
  const server = await startPostgres(bin, options);
  onTestFinished(server.remove);
  return server;
}

async function survivesFailover(inFront) {
  const primary = await start();
  const standby = await start({ standbyOf: primary.url });
  const relay = await startRelay(primary.url);
  const { home, shop } = await agentProject(() => ({ text: 'Done.' }), { store: await inFront(relay.url) });
  const api = withRuns(await embedTaskward(home));
  const health = async () => (await api.get('/healthz')).status;
  const found = async (query) => (await api.post('/knowledge/search', { query })).body.results;
  const tasks = await Promise.all(Array.from({ length: 8 }, () => api.open('free')));
  await api.post('/knowledge', { documents: [{ id: 'before', text: 'Parcels take two days.' }] });
  expect(await found('parcels')).toHaveLength(1);
  const release = shop.hold('refund');
  const refund = () => tasks[0].call('shop_refund', { order_id: 'A1', amount: 5 });
  const underWay = refund();
  await expect.poll(() => shop.calls).toHaveLength(1);
  expect(await health()).toBe(200);

  await queryPostgres(primary.url, 'alter system set default_transaction_read_only = on');
  await queryPostgres(primary.url, 'select pg_reload_conf()');
  await expect
    .poll(() => queryPostgres(primary.url, 'show transaction_read_only'))
    .toEqual([{ transaction_read_only: 'on' }]);
  expect(await health()).toBe(503);
  expect((await tasks[1].call('shop_note')).body).toMatchObject({ code: 'store_unavailable', outcome: 'not_sent' });
  release();
  expect((await underWay).body).toMatchObject({ code: 'store_unavailable', outcome: 'done' });
  expect(await health()).toBe(503);

  const [{ lsn }] = await queryPostgres(primary.url, 'select pg_current_wal_flush_lsn() as lsn');
  await expect
    .poll(() => queryPostgres(standby.url, 'select pg_last_wal_replay_lsn() >= $1 as caught_up', [lsn]))
    .toEqual([{ caught_up: true }]);
  standby.promote();
  relay.port = Number(new URL(standby.url).port);

  await expect.poll(health).toBe(200);
  for (const task of tasks.slice(1)) await expect.poll(async () => (await task.call('shop_note')).status).toBe(200);
  expect((await refund()).body.status).toBe('success');
  expect(shop.calls).toHaveLength(8);
  await api.post('/knowledge', { documents: [{ id: 'after', text: 'Letters take one day.' }] });
  await expect.poll(() => found('letters')).toHaveLength(1);
  await api.until(await api.chat('Hello', { wait: false }), 'completed');
  expect((await api.get(`/audit/${tasks[0].id}`)).body.verified).toBe(true);
}

describe.skipIf(!bin)('when a standby is promoted and the old primary stays up, read-only', () => {
  test('/healthz is red until writes work again, with no restart and no write repeated', () =>
    survivesFailover((url) => url));

  test.skipIf(!PGBOUNCER)('a pooler in front lets go of the old primary too', () =>
    survivesFailover((url) => startPgBouncer(url, { pool_mode: 'transaction' })),
  );
});
