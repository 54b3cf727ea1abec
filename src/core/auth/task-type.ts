import type { LiveConfig } from '../../config/live.ts';
import type { TaskType } from '../../config/task-types.ts';
import type { Journals } from '../journal/journals.ts';
import type { Caller } from './caller.ts';
import { typeFor } from './conditions.ts';
import { taskIdFor, taskToActIn } from './visibility.ts';

/** The type of the task that a request is made in, or nothing for a request outside any task. */
export async function typeActedIn(
  deps: { config: LiveConfig; journals: Journals },
  caller: Caller,
  stateId?: string,
): Promise<TaskType | undefined> {
  const id = taskIdFor(caller, stateId);
  if (id === undefined) return undefined;
  return deps.journals.read(id, (state) => typeFor(caller, deps.config.current, taskToActIn(caller, state).type));
}
