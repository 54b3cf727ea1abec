import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ADMIN, describeStores, embedTaskward } from '../../support/taskward.ts';

const [CLERK, LEAD] = ['the-secret-of-the-clerk', 'the-secret-of-the-lead'];
const CONFIG = {
  task_types: { returns: {}, sales: {} },
  roles: { clerk: { task_types: ['*'] }, lead: { task_types: ['*'], oversee: ['returns'] } },
  keys: { clerk: { secret: CLERK, role: 'clerk' }, lead: { secret: LEAD, role: 'lead' } },
};
const MAY_SEE = {
  [ADMIN]: () => true,
  [CLERK]: ({ owner }) => owner === 'clerk',
  [LEAD]: ({ owner, task_type }) => owner === 'lead' || task_type === 'returns',
};

const FIELDS = {
  user_id: fc.constantFrom('ann', 'Bo_b', 'cy%'),
  // The config no longer has the last of these types.
  task_type: fc.constantFrom('returns', 'sales', 'surveys'),
  external_id: fc.constantFrom('T-1', 'T-12'),
  status: fc.constantFrom('open', 'closed', 'expired'),
};
const someOf = (fields) =>
  fc.record(
    Object.fromEntries(
      Object.entries(fields).map(([name, of]) => [name, fc.oneof(fc.constant(undefined), fc.constant(undefined), of)]),
    ),
  );

function matches(task, { search, problems, ...equal }) {
  const mentions = (text) => text.toLowerCase().includes(search.toLowerCase());
  return (
    Object.entries(equal).every(([name, value]) => task[name] === value) &&
    (problems === undefined || problems === task.problems > 0) &&
    (search === undefined || [task.id, task.user_id, task.external_id].some(mentions))
  );
}

describeStores('a list of tasks', (store) => {
  test('has every task that its key may see and its filters match, newest first, page after page', async () => {
    const taskward = await embedTaskward(CONFIG, { store });
    const stored = fc.record({
      ...FIELDS,
      status: fc.oneof(FIELDS.status, fc.constant('erased')),
      owner: fc.constantFrom('admin', 'clerk', 'lead'),
      problems: fc.nat(2),
      created_at: fc.nat(40),
    });
    const tasks = fc
      .sample(stored, { seed: 1, numRuns: 120 })
      .map((task, index) => ({ ...task, id: `st${1000 + index}` }));
    const rows = tasks.map(
      (task) =>
        `(${Object.values(task)
          .map((value) => `'${value}'`)
          .join()})`,
    );
    await taskward.project.sql(`insert into journals (${Object.keys(tasks[0]).join()}) values ${rows.join()}`);
    tasks.sort((a, b) => b.created_at - a.created_at || b.id.localeCompare(a.id));

    const filters = someOf({
      ...FIELDS,
      problems: fc.boolean(),
      search: fc.constantFrom('_', '%', 'bO', 't-12', 't105'),
    });
    const asked = fc.tuple(fc.constantFrom(ADMIN, CLERK, LEAD), filters);
    for (const [secret, given] of fc.sample(asked, { seed: 1, numRuns: 150 })) {
      const filter = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
      const listed = [];
      let after;
      do {
        const query = new URLSearchParams({ ...filter, limit: 7, ...(after && { after }) });
        const { body } = await taskward.as(secret).get(`/state?${query}`);
        listed.push(...body.tasks.map(({ state_id }) => state_id));
        after = body.next;
      } while (after);
      const wanted = tasks.filter((task) => task.status !== 'erased' && MAY_SEE[secret](task) && matches(task, filter));
      expect(listed, `${secret} ${JSON.stringify(filter)}`).toEqual(wanted.map(({ id }) => id));
    }
  });
});
