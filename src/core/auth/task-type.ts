import type { TaskType } from '../../config/task-types.ts';
import type { Core } from '../../core.ts';
import type { Caller } from './caller.ts';
import { typeFor } from './conditions.ts';
import { taskIdFor, taskToActIn } from './visibility.ts';

/** The type of the task that a request is made in, or nothing for a request outside any task. */
export async function typeActedIn(core: Core, caller: Caller, stateId?: string): Promise<TaskType | undefined> {
  const id = taskIdFor(caller, stateId);
  if (id === undefined) return undefined;
  return core.journals.read(id, (state) => typeFor(caller, core.config.current, taskToActIn(caller, state).type));
}
