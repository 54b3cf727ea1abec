import type { Migration } from 'kysely';
import { statements } from './statements.ts';

const GROUP = 'task_type, status, (case when problems > 0 then 1 else 0 end), created_at, id';

/** The indexes by which `TaskQueries` filters tasks. They are partial, so a call outside a task pays for none. */
export const taskFilters: Migration = statements(
  `create index journals_by_group on journals (${GROUP}) where task_type is not null`,
  `create index journals_by_owner on journals (owner, ${GROUP}) where task_type is not null`,
  `create index journals_by_external_id on journals (external_id, created_at) where external_id is not null`,
);
