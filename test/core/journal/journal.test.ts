import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { helpDesk, startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward, project, startTaskward } from '../../support/taskward.ts';

/** Each takes the condition that picks the task's rows. The task has five events. */
const TAMPERING = {
  'an edited payload': [
    (where) => [`update events set payload = replace(payload, '5', '500') where ${where} and seq = 2`],
    'the data of event 2 was edited',
  ],
  'an edited actor': [
    (where) => [`update events set actor = 'key:boss' where ${where} and seq = 2`],
    'event 2 was edited or moved',
  ],
  'a blanked payload': [
    (where) => [`update events set payload = null, salt = null where ${where} and seq = 2`],
    'the data of event 2 was edited',
  ],
  'a removed event': [(where) => [`delete from events where ${where} and seq = 3`], 'event 3 is missing'],
  'a removed tail': [(where) => [`delete from events where ${where} and seq > 3`], 'event 4 is missing from the end'],
  'a removed tail under a moved head': [
    (where) => [`delete from events where ${where} and seq > 3`, `update heads set seq = 3 where ${where}`],
    'the head does not match',
  ],
  'a removed head': [(where) => [`delete from heads where ${where}`], 'the head is missing'],
  'a removed journal': [
    (where) => [`delete from heads where ${where}`, `delete from events where ${where}`],
    'all of its events are missing',
  ],
  'two swapped events': [
    (where) =>
      [
        [2, 9],
        [4, 2],
        [9, 4],
      ].map(([from, to]) => `update events set seq = ${to} where ${where} and seq = ${from}`),
    'event 2 was edited or moved',
  ],
};

describeStores('the journal', (store) => {
  test('audit verify finds every kind of tampering, and nothing is done on such a task', async () => {
    const shop = await startShop();
    const first = await embedTaskward(helpDesk(shop), { store });
    const home = first.project;
    const tasks = {};
    for (const kind of ['untouched', ...Object.keys(TAMPERING)]) {
      tasks[kind] = await first.open('free');
      for (const amount of [5, 6]) await tasks[kind].call('shop_refund', { order_id: 'A1', amount });
    }
    await first.close();
    expect(await home.cli(['audit', 'verify'])).toMatchObject({
      code: 0,
      stdout: 'Verified 10 journals with 50 events.\n',
    });

    for (const [kind, [statements]] of Object.entries(TAMPERING)) {
      for (const statement of statements(`journal_id = '${tasks[kind].id}'`)) await home.sql(statement);
    }
    const { code, stdout } = await home.cli(['audit', 'verify']);
    expect(code).toBe(1);
    expect(stdout).not.toContain(tasks.untouched.id);

    const second = await embedTaskward(home);
    for (const [kind, [, problem]] of Object.entries(TAMPERING)) {
      const { id } = tasks[kind];
      expect(stdout, kind).toContain(`${id}: ${problem}`);
      expect((await second.get(`/audit/${id}`)).body.verified, kind).toBe(false);
      expect((await second.task(id).call('shop_note')).body.code, kind).toBe(
        kind === 'a removed journal' ? 'task_not_found' : 'journal_damaged',
      );
    }
    expect(shop.received('note')).toEqual([]);
  });

  test('an event that was given an unknown type is shown as it is stored, and masked', async () => {
    const taskward = await embedTaskward(helpDesk(await startShop()), { store });
    const { project } = taskward;
    const task = await taskward.open('free');
    await task.call('shop_refund', { order_id: 'A1', amount: 5, reason: 'ann@example.com' });
    await taskward.close();
    await project.sql(`update events set type = 'constructor' where journal_id = '${task.id}' and seq = 2`);

    const { stdout } = await project.cli(['audit', task.id]);
    expect(stdout).toMatch(/ 2 .* constructor +key:admin +\{"tool_call_id":/);
    expect(stdout).toContain('The chain is broken: event 2 was edited or moved.');
    const { events } = JSON.parse((await project.cli(['audit', task.id, '--json'])).stdout);
    expect(events[1]).toMatchObject({ type: 'constructor', data: { args: { order_id: 'A1', amount: 5 } } });
    expect(events[1].data.args.reason).not.toContain('ann@example.com');
  });

  test('the audit comes 1,000 events a page, and the timeline shows them all as text', async () => {
    const taskward = await startTaskward(helpDesk(await startShop()), { store });
    const task = await taskward.open('free', {}, { user_id: '\u202Eann' });
    for (let round = 0; round < 21; round++)
      await Promise.all(Array.from({ length: 50 }, () => task.call('shop_lookup')));
    const { body } = await taskward.get(`/audit/${task.id}`);
    expect(body).toMatchObject({ verified: true, next: 1000, events: { length: 1000 } });
    expect((await taskward.get(`/audit/${task.id}?after=1000`)).body).toEqual({
      state_id: task.id,
      verified: true,
      events: expect.objectContaining({ length: 51 }),
    });

    const { stdout } = await taskward.project.cli(['audit', task.id]);
    expect(stdout).toMatch(/ 1 .* task.opened +key:admin +free for \\u202eann/);
    expect(stdout).toMatch(
      /1051 .* call.refused .* shop_lookup invalid_arguments: order_id .*\nThe chain is verified: 1051 events.\n$/,
    );
  });

  const kills = Number(process.env.KILLS ?? 3);
  test(
    `after ${kills} SIGKILLs under load, every answered call is in it and every chain verifies`,
    { timeout: kills * 20_000 },
    async () => {
      const shop = await startShop();
      const home = await project(helpDesk(shop), { store });
      const [opened, answered] = [[], new Set()];
      for (let kill = 0; kill < kills; kill++) {
        const taskward = await startTaskward(home);
        const before = answered.size;
        const workers = Array.from({ length: 16 }, async (_, worker) => {
          const task = await taskward.open('free', { order_id: `A${worker % 4}` });
          opened.push(task.id);
          for (let n = 0; ; n++) {
            const { body } = await task.call('shop_note', { kill, worker, n });
            if (body.status === 'success') answered.add(body.tool_call_id);
          }
        }).map((worker) => worker.catch(() => {}));
        await expect.poll(() => answered.size, { interval: 5 }).toBeGreaterThan(before + 16);
        await sleep((kill * 37) % 100);
        await taskward.kill('SIGKILL');
        await Promise.all(workers);
      }

      const last = await startTaskward(home);
      const events = [];
      for (const id of opened) events.push(...(await last.task(id).events()));
      const finished = new Set(
        events.filter(({ data }) => data.status === 'success').map(({ data }) => data.tool_call_id),
      );
      const started = new Set(
        events.filter(({ type }) => type === 'call.started').map(({ data }) => JSON.stringify(data.args)),
      );
      expect([...answered].filter((id) => !finished.has(id))).toEqual([]);
      expect(shop.received('note').filter((args) => !started.has(JSON.stringify(args)))).toEqual([]);
      expect((await home.cli(['audit', 'verify'])).code).toBe(0);
    },
  );
});
