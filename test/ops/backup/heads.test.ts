import { join } from 'node:path';
import { expect, test } from 'vitest';
import { copyStore } from '../../../src/infra/store/copy/copy.ts';
import { saveHeads, verifySavedHeads } from '../../../src/interfaces/cli/heads-file.ts';
import { HttpClient } from '../../../src/interfaces/client/http-client.ts';
import { ADMIN, describeStores, embedTaskward, movableClock, project } from '../../support/taskward.ts';

const CHAT = { task_types: { chat: {} } };
const clientOf = ({ url }) => new HttpClient({ url, key: ADMIN });

describeStores('exported heads', (store) => {
  test('show what the chains cannot: a journal removed whole, and a store rolled back', async () => {
    const [taskward, earlier] = [await embedTaskward(CHAT, { store }), await project(CHAT, { store })];
    const note = (gateway, { id }, field) => gateway.patch(`/state/${id}`, { context: { [field]: 1 } });
    const [grown, cut, forked] = [
      await taskward.open('chat'),
      await taskward.open('chat'),
      await taskward.open('chat'),
    ];
    await copyStore(taskward.project.location, earlier.location);
    const lost = await taskward.open('chat');
    for (const task of [cut, forked]) await note(taskward, task, 'a');
    const file = join(earlier.dir, 'heads.jsonl');
    expect(await saveHeads(clientOf(taskward), file)).toBe(4);
    await note(taskward, grown, 'a');
    expect(await verifySavedHeads(clientOf(taskward), file)).toMatchObject({ journals: 4, damaged: [] });
    expect((await taskward.as(grown.token).get('/audit/heads')).status).toBe(403);

    const rolledBack = await embedTaskward(earlier);
    await note(rolledBack, forked, 'b');
    expect((await rolledBack.get('/audit/verify')).body.damaged).toEqual([]);
    const { damaged } = await verifySavedHeads(clientOf(rolledBack), file);
    expect(Object.fromEntries(damaged.map(({ state_id, problem }) => [state_id, problem]))).toEqual({
      [cut.id]: expect.stringContaining('had 2 events and now has 1'),
      [forked.id]: expect.stringContaining('has gone on differently'),
      [lost.id]: 'the whole journal is missing',
    });
  });
});

test('erasure and retention are no damage, over more journals than a page holds', async () => {
  const clock = movableClock();
  const taskward = await embedTaskward({ ...CHAT, retention: '1d' }, { clock });
  const { project: home, gateway } = taskward;
  const caller = gateway.access.authenticate(`Bearer ${ADMIN}`);
  await Promise.allSettled(Array.from({ length: 501 }, () => gateway.calls.call(caller, { tool: 'none', args: {} })));
  await taskward.open('chat');
  const env = { TASKWARD_URL: taskward.url, TASKWARD_KEY: ADMIN };
  expect((await home.cli(['store', 'heads', 'heads.jsonl'], { env })).stdout).toContain('502 journals');
  await taskward.delete('/users/ann');
  const verify = (name = 'heads.jsonl') => verifySavedHeads(clientOf(taskward), join(home.dir, name));
  expect(await verify()).toMatchObject({ journals: 502, past_retention: 0, damaged: [] });

  clock.advance(2 * 86_400_000);
  await expect.poll(taskward.output).toContain('Retention removed');
  expect(await verify()).toMatchObject({ past_retention: 502, damaged: [] });
  home.write('empty', '');
  await expect(verify('empty')).rejects.toThrow('holds no heads');
  await expect(verify('taskward.yaml')).rejects.toThrow('taskward.yaml:1: expected a line');
});
