import { expect, test } from 'vitest';
import { describeStores, embedTaskward } from '../../support/taskward.ts';

describeStores('the list of tasks', (store) => {
  test('leaves out those that were erased', async () => {
    const taskward = await embedTaskward({ task_types: { free: {} } }, { store });
    await taskward.open('free');
    const kept = await taskward.open('free', {}, { user_id: 'bob' });
    await taskward.delete('/users/ann');
    expect((await taskward.get('/state')).body.tasks.map(({ state_id }) => state_id)).toEqual([kept.id]);
  });
});
