import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { agentProject, LARGE_REFUNDS, readEvents, refund, resultsIn, withRuns } from '../../services/runs/support.ts';
import { project, startTaskward } from '../../support/taskward.ts';
import { describeReplicas } from './support.ts';

const start = async (home, part) => withRuns(await startTaskward(home, { args: ['--only', part] }));

/** Refunds the amount in the message, and then says so. */
const script = (body) =>
  resultsIn({ body }).length > 0
    ? 'Done.'
    : { calls: [refund(Number(/\d+/.exec(JSON.stringify(body.messages.at(-1)))))] };

test('a runner is refused on SQLite, with the reason', async () => {
  const { code, stderr } = await (await project()).cli(['serve', '--only', 'runner', '--port', '0']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('PostgreSQL')]);
});

describeReplicas('gateways and runners', () => {
  test('share runs, their streams and approvals, and hand them on at SIGTERM', async () => {
    const { home, shop } = await agentProject(script, { store: 'postgres', free: { rules: LARGE_REFUNDS } });
    const [one, two] = await Promise.all([start(home, 'gateway'), start(home, 'gateway')]);

    // With no runner, the run is safe in the store even if the queue forgets it.
    const run = await one.chat('300', { wait: false });
    await expect.poll(() => home.sql('select name from taskward_queue.job')).toEqual([{ name: run.state_id }]);
    await home.sql('delete from taskward_queue.job');
    expect((await two.read(run)).status).toBe('queued');
    const runner = await start(home, 'runner');
    const probes = await Promise.all(
      ['/healthz', '/livez', '/metrics', '/tools', '/mcp', '/'].map((path) => runner.get(path)),
    );
    expect(probes.map(({ status }) => status)).toEqual([200, 200, 200, 404, 404, 404]);

    const before = await readEvents(`${one.url}/runs/${run.run_id}/events`);
    const release = shop.hold('refund');
    const decided = two.decide(before.at(-1).data.approvals[0].id, 'approve');
    const headers = { 'last-event-id': String(before.findLast(({ id }) => id).id) };
    const after = readEvents(`${one.url}/runs/${run.run_id}/events?until=ended`, { headers });

    // Each of the two that stop has a write under way, which a replica that starts meanwhile leaves alone.
    const other = await one.chat('5', { wait: false });
    await expect.poll(() => shop.calls).toHaveLength(2);
    const exits = Promise.all([two.kill(), runner.kill()]);
    await start(home, 'runner');
    await sleep(3000);
    release();
    expect([await exits, (await decided).status]).toEqual([[0, 0], 200]);

    expect((await after).at(-1).data).toMatchObject({ status: 'completed', reply: 'Done.' });
    const ids = [...before, ...(await after)].flatMap(({ id }) => id ?? []);
    expect(ids).toEqual([...new Set(ids)].sort((a, b) => a - b));
    expect((await one.until(other, 'completed')).reply).toBe('Done.');
    for (const each of [run, other])
      expect(await one.events(each, 'call.finished')).toMatchObject([{ data: { status: 'success' } }]);
    expect(shop.calls).toHaveLength(2);
  });

  test('a runner that was frozen sends no write that it had journalled, and the run goes on elsewhere', async () => {
    const { home, shop } = await agentProject(script, { store: 'postgres', server: { concurrency: 1 } });
    const [gateway, frozen] = await Promise.all([start(home, 'gateway'), start(home, 'runner')]);
    const release = shop.hold('refund');
    const sent = await gateway.chat('5', { wait: false });
    await expect.poll(() => shop.calls).toHaveLength(1);
    // The server's one slot is taken, so this write is journalled and then waits.
    const unsent = await gateway.chat('7', { wait: false });
    await expect.poll(() => gateway.events(unsent, 'call.started')).toHaveLength(1);

    process.kill(frozen.pid, 'SIGSTOP');
    try {
      await start(home, 'runner');
      for (const run of [sent, unsent]) await gateway.until(run, 'waiting');
      release();
    } finally {
      process.kill(frozen.pid, 'SIGCONT');
    }
    for (const run of [sent, unsent]) expect((await gateway.until(run, 'completed')).reply).toBe('Done.');
    const statuses = async (run) => (await gateway.events(run, 'call.finished')).map(({ data }) => data.status);
    expect(await statuses(sent)).toEqual(['unknown', 'success']);
    expect(await statuses(unsent)).toEqual(['unknown', 'failed', 'success']);
    expect(shop.received('refund').map(({ amount }) => amount)).toEqual([5, 7]);
    expect((await gateway.get('/approvals')).body.approvals).toEqual([]);
  });
});
