import type { JsonObject } from '../json.ts';
import type { JournalRow } from '../store/tables.ts';
import type { State } from './state.ts';
import type { Task } from './task.ts';

export interface TaskSummary {
  state_id: string;
  user_id: string | null;
  task_type: string | null;
  external_id: string | null;
  status: string;
  intent: string | null;
  /** How many of its calls, intents and runs were refused or failed. */
  problems: number;
  created_at: string;
  /** In a list it is null once the task has ended, and while it waits for a person. */
  expires_at: string | null;
  ended_at: string | null;
}

export interface TaskView extends TaskSummary {
  context: JsonObject;
  params: JsonObject;
  max_retries: number;
  /** Whether an approval is open, which stops the clock. */
  waiting: boolean;
  /** The number of events in its journal. */
  seq: number;
}

export function isoTime(at: number): string;
export function isoTime(at: number | null | undefined): string | null;
export function isoTime(at: number | null | undefined): string | null {
  return at === null || at === undefined ? null : new Date(at).toISOString();
}

export function viewOf(task: Task, { seq, problems }: State, now: number): TaskView {
  return {
    state_id: task.id,
    user_id: task.userId,
    task_type: task.type,
    external_id: task.opened.external_id ?? null,
    status: task.status(now),
    intent: task.step.intent ?? null,
    problems,
    created_at: isoTime(task.createdAt),
    expires_at: isoTime(task.expiresAt(now)),
    ended_at: isoTime(task.ended?.at),
    context: task.step.context,
    params: task.step.params,
    max_retries: task.opened.max_retries,
    waiting: task.waiting,
    seq,
  };
}

export function summaryOf({ id, owner: _owner, created_at, expires_at, ended_at, ...rest }: JournalRow): TaskSummary {
  return {
    state_id: id,
    ...rest,
    created_at: isoTime(created_at),
    expires_at: isoTime(expires_at),
    ended_at: isoTime(ended_at),
  };
}
