import type { Filter, Stage } from '../../lib/contracts/knowledge.ts';

export interface Search {
  query: string;
  /** 3 unless given. */
  topK?: number;
  filter?: Filter;
  /** The type of the task that asks. Documents whose `task_type` names only other types are left out. */
  taskType?: string;
  /** Who asks. A document with a `user_id` or `state_id` is found only by them, or by a filter on that field. */
  owner?: { user_id: string; state_id: string };
  /** Stages to leave out, to see what each one adds. */
  without?: Stage[];
}
