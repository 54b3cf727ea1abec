import type { Filter } from '../config/knowledge.ts';
import type { JsonObject } from '../json.ts';

export interface Search {
  query: string;
  /** 3 unless given. */
  topK?: number;
  filter?: Filter;
  /** The type of the task that asks. Documents whose `task_type` names only other types are left out. */
  taskType?: string;
}

/** One passage of a document. */
export interface Hit {
  document_id: string;
  title: string;
  text: string;
  /** Higher is better. Scores compare within one search only. */
  score: number;
  metadata: JsonObject;
}
