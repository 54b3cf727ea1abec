import { setTimeout as sleep } from 'node:timers/promises';
import { expect, inject, test } from 'vitest';
import { agentProject, withRuns } from '../../services/runs/support.ts';
import { createDatabase, queryPostgres } from '../../support/postgres.ts';
import { startRelay } from '../../support/relay.ts';
import { embedTaskward } from '../../support/taskward.ts';
import { describeReplicas } from './support.ts';

describeReplicas('replicas', () => {
  test('do not take each other for dead after an outage that outlasts their leases', async () => {
    const relay = await startRelay(await createDatabase(inject('postgres')));
    const { home, shop } = await agentProject([], { store: relay.url, server: { timeout: '50s' } });
    const [one, two] = await Promise.all([embedTaskward(home), embedTaskward(home)]);
    const release = shop.hold('note');
    const tasks = [await one.open('free'), await two.open('free')];
    const answers = Promise.all(tasks.map((task, n) => task.call('shop_note', { n })));
    await expect.poll(() => shop.calls).toHaveLength(2);
    relay.cut();
    await sleep(5200);
    relay.down = false;
    await sleep(1500);
    release();
    expect((await answers).map(({ status }) => status)).toEqual([200, 200]);
    for (const task of tasks) expect(await task.events('call.finished')).toHaveLength(1);
  });

  test('pass on the runs that they have no room for, with a URL that sets a search path', async () => {
    const database = await createDatabase(inject('postgres'));
    await queryPostgres(database, 'create schema desk');
    const store = `${database}?options=${encodeURIComponent('-c search_path=desk')}`;
    const { home, model } = await agentProject(() => ({ stall: true }), { store, runs: { concurrency: 1 } });
    const one = withRuns(await embedTaskward(home));
    const runs = [
      await one.chat('1', { wait: false }),
      await one.chat('2', { wait: false }),
      await one.chat('3', { wait: false }),
    ];
    await embedTaskward(home);
    await expect.poll(() => model.requests).toHaveLength(2);
    const statuses = await Promise.all(runs.map(async (run) => (await one.read(run)).status));
    expect(statuses.sort()).toEqual(['queued', 'running', 'running']);
    await one.post(`/runs/${runs[0].run_id}/cancel`);
    await expect.poll(() => model.requests).toHaveLength(3);
  });
});
