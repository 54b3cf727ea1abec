import type { Filter } from '../config/knowledge.ts';
import type { JsonObject } from '../json.ts';
import type { Stage } from './requests.ts';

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

/** One passage of a document. */
export interface Hit {
  document_id: string;
  title: string;
  /** The headings above the passage, as in `Returns > Electronics`. */
  heading: string;
  text: string;
  /** Higher is better. Scores compare within one search only. */
  score: number;
  metadata: JsonObject;
}

export interface Found {
  results: Hit[];
  /** What keeps the results from being all that the config promises. */
  notices: string[];
}

export interface DocumentView {
  id: string;
  title: string;
  metadata: JsonObject;
  /** The file under `knowledge.paths` that it is from. */
  file?: string;
  passages: number;
  updated_at: string;
}

export interface DocumentList {
  documents: DocumentView[];
  next?: string;
  problems: { file: string; message: string }[];
  notices: string[];
}
