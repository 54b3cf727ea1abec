import type { Caller } from '../access/caller.ts';
import { taskIdFor, taskToActIn } from '../access/visibility.ts';
import type { TaskType } from '../config/task-types.ts';
import type { Core } from '../core.ts';
import { typeFor } from './conditions.ts';

/** The type of the task that a request is made in, or nothing for a request outside any task. */
export async function typeActedIn(core: Core, caller: Caller, stateId?: string): Promise<TaskType | undefined> {
  const id = taskIdFor(caller, stateId);
  if (id === undefined) return undefined;
  return core.journals.read(id, (state) => typeFor(caller, core.config.current, taskToActIn(caller, state).type));
}
