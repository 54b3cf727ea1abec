import { describe, expect, inject, test } from 'vitest';
import { agentProject, withRuns } from '../../../services/runs/support.ts';
import { PGBOUNCER, startPgBouncer } from '../../../support/pgbouncer.ts';
import { createDatabase, queryPostgres } from '../../../support/postgres.ts';
import { helpDesk, startShop } from '../../../support/shop.ts';
import { embedTaskward, project } from '../../../support/taskward.ts';

const MODES = {
  session: { pool_mode: 'session', default_pool_size: 60 },
  // With few sessions, taken in turn, whatever a client leaves in one is soon met by another.
  transaction: { pool_mode: 'transaction', default_pool_size: 3, server_round_robin: 1 },
};
const describePooler = describe.skipIf(!inject('postgres') || !PGBOUNCER);

describePooler.each(Object.keys(MODES))('behind PgBouncer in %s mode', (mode) => {
  async function setUp() {
    const direct = await createDatabase(inject('postgres'));
    return { direct, store: await startPgBouncer(direct, MODES[mode]) };
  }

  test('gateways start together, serve calls under load, and leave no lock behind', async () => {
    const [{ direct, store }, shop] = [await setUp(), await startShop()];
    const home = await project(helpDesk(shop), { store });
    const gateways = await Promise.all([embedTaskward(home), embedTaskward(home)]);
    const work = async (_, worker) => {
      const task = await gateways[worker % 2].open('free');
      for (let n = 0; n < 5; n++) expect((await task.call('shop_note', { worker, n })).status).toBe(200);
    };
    await Promise.all(Array.from({ length: 16 }, work));
    expect(shop.calls).toHaveLength(80);
    const locks = `select from pg_locks join pg_database d on d.oid = database
      where locktype = 'advisory' and datname = current_database()`;
    expect(await queryPostgres(direct, locks)).toEqual([]);
    for (const { output } of gateways) expect(output()).not.toMatch(/failed/);
  });

  test('the queue hands runs to a replica with room, and changes no setting of a shared session', async () => {
    const { store } = await setUp();
    const { home, model } = await agentProject(() => ({ stall: true }), { store, runs: { concurrency: 1 } });
    const one = withRuns(await embedTaskward(home));
    const first = await one.chat('1', { wait: false });
    await expect.poll(() => model.requests).toHaveLength(1);
    const two = await embedTaskward(home);
    for (const message of ['2', '3']) await one.chat(message, { wait: false });
    await expect.poll(() => model.requests).toHaveLength(2);
    await one.post(`/runs/${first.run_id}/cancel`);
    await expect.poll(() => model.requests).toHaveLength(3);
    const settings = `select current_schema() as schema, current_setting('synchronous_commit') as sync,
      (select count(*)::int from pg_listening_channels()) as channels`;
    for (let n = 0; n < 6; n++)
      expect(await home.sql(settings)).toEqual([{ schema: 'public', sync: 'on', channels: 0 }]);
    expect(one.output() + two.output()).not.toMatch(/failed/);
  });
});

describePooler('a search path in the URL', () => {
  test.each([
    ['refuses', {}],
    ['ignores', { ignore_startup_parameters: 'options' }],
  ])('stops the start, with what to set, if the pooler %s it', async (_, settings) => {
    const direct = await createDatabase(inject('postgres'));
    await queryPostgres(direct, 'create schema desk');
    const url = await startPgBouncer(direct, { ...MODES.transaction, ...settings });
    const store = `${url}?options=${encodeURIComponent('-c search_path=desk')}`;
    await expect(embedTaskward({}, { store })).rejects.toThrow('alter role NAME set search_path');
    expect(await queryPostgres(direct, `select from pg_tables where tablename = 'events'`)).toEqual([]);
  });
});
