import type { Config } from '../../config/load.ts';
import type { Visibility } from '../../infra/store/journals.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import type { State } from '../state/state.ts';
import type { Task } from '../state/task.ts';
import { type Caller, isAdmin } from './caller.ts';

/** What decides who may see a journal. */
export interface Ownership {
  id: string;
  owner: string;
  taskType?: string | null;
}

export function maySee(caller: Caller, { id, owner, taskType }: Ownership): boolean {
  if (caller.tokenTaskId) return caller.tokenTaskId === id;
  return caller.key === owner || isAdmin(caller) || (!!taskType && caller.role.oversee.has(taskType));
}

/** `maySee` as a filter for lists. Returns undefined if the caller may see everything. */
export function visibilityOf(caller: Caller, config: Config): Visibility | undefined {
  if (isAdmin(caller)) return;
  const { oversee } = caller.role;
  return {
    owner: caller.key,
    overseen: [...new Set([...Object.keys(config.task_types).filter(oversee.has), ...oversee.list])],
  };
}

/** Someone else's task gets the same refusal as one that does not exist, so that ids cannot be probed. */
export function taskNotFound(id: string): Refusal {
  return refuse('task_not_found', `There is no task ${id}.`, {
    hint: 'Check the state_id, or open a task with POST /state.',
  });
}

export function canRead(caller: Caller, { id, origin, task }: State): boolean {
  if (!origin || !maySee(caller, { id, owner: origin.owner, taskType: task?.type })) return false;
  if (caller.tokenGeneration === undefined || caller.tokenGeneration === task?.tokenGeneration) return true;
  throw refuse('unauthenticated', 'This task token has been replaced.', { hint: 'Use the new token.' });
}

/** Whether a caller who can read a journal does so only as an overseer. */
export function oversees(caller: Caller, { origin }: State): boolean {
  return caller.key !== origin?.owner && !isAdmin(caller);
}

export function taskToRead(caller: Caller, state: State): Task {
  if (!state.task || !canRead(caller, state)) throw taskNotFound(state.id);
  return state.task;
}

/** Overseeing a task type lets a caller read its tasks, but not act in them. */
export function taskToActIn(caller: Caller, state: State): Task {
  const task = taskToRead(caller, state);
  if (caller.key === state.origin?.owner || isAdmin(caller)) return task;
  throw refuse('forbidden', `Task ${task.id} belongs to another key. You may read it, but not act in it.`);
}

/** The task that a request is about: the one it names, which a token's holder may leave out. */
export function taskIdFor(caller: Caller, named: string | undefined): string | undefined {
  if (caller.tokenTaskId && named !== undefined && named !== caller.tokenTaskId) throw taskNotFound(named);
  return caller.tokenTaskId ?? named;
}
