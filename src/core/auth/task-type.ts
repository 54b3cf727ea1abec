import type { LiveConfig } from '../../config/live.ts';
import { type Config, entry } from '../../config/load.ts';
import type { TaskType } from '../../config/task-types.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import { didYouMean } from '../../lib/suggest.ts';
import type { Journals } from '../journal/journals.ts';
import { type Caller, conversationUserOf, stepUpFor, userFor } from './caller.ts';
import { taskIdFor, taskToActIn } from './visibility.ts';

/**
 * The type and the user of the task that a request is made in or would join. Outside any task there is no type, and the
 * user is the one that the request names or that the caller is bound to.
 */
export async function actingIn(
  deps: { config: LiveConfig; journals: Journals },
  caller: Caller,
  stateId?: string,
  namedUser?: string,
): Promise<{ type?: TaskType; userId?: string }> {
  const typeNamed = (name: string): TaskType => requireTaskType(caller, deps.config.current, name);
  const id = taskIdFor(caller, stateId);
  if (id !== undefined)
    return deps.journals.read(id, (state) => {
      const { type, userId } = taskToActIn(caller, state);
      return { type: typeNamed(type), userId };
    });
  const automatic = caller.role.auto_task;
  if (automatic === undefined) return { userId: userFor(caller, namedUser) };
  return { type: typeNamed(automatic), userId: conversationUserOf(caller, namedUser) };
}

/** A task type that the caller's role may work in, under the config in force. */
export function findTaskType(caller: Caller, config: Config, name: string): TaskType | Refusal {
  const type = entry(config.task_types, name);
  const allowed = caller.role.task_types;
  if (type && allowed.has(name)) return type;
  if (type)
    return refuse(
      'forbidden',
      `The role ${caller.roleName} may not work in tasks of type ${name}.`,
      stepUpFor(caller, ({ role }) => role.task_types.has(name)),
    );
  return unknownTaskType(name, Object.keys(config.task_types).filter(allowed.has));
}

export function unknownTaskType(name: string, known: string[]): Refusal {
  return refuse('unknown_task_type', `There is no task type "${name}".${didYouMean(name, known)}`, {
    errors: [{ path: 'task_type', message: `expected one of: ${known.join(', ') || '(none is open to this role)'}` }],
  });
}

/** As `findTaskType`, but throws the refusal. */
export function requireTaskType(caller: Caller, config: Config, name: string): TaskType {
  const type = findTaskType(caller, config, name);
  if (type instanceof Refusal) throw type;
  return type;
}
