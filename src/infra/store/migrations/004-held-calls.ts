import type { Migration } from 'kysely';
import { statements } from './statements.ts';

/** A retry outside a task finds its first call by a claim. This gives one to each call that still awaits its answer. */
export const heldCalls: Migration = statements(
  `insert into claims (name, version, journal_id, seq, leads)
    select 'call:' || owner || ':' || hold,
      row_number() over (partition by owner, hold order by approvals.created_at, approvals.id), journal_id, 1, 1
    from approvals join journals on journals.id = journal_id
    where task_type is null and approvals.status != 'done'`,
  `drop index approvals_by_hold`,
);
