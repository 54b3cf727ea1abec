import type { CompiledSchema } from '../../config/task-types.ts';
import type { JsonObject } from '../../lib/json.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import { findPlaceholders } from '../../lib/schema/placeholder-ids.ts';
import type { Task } from '../state/task.ts';

/** Far more than a task needs, and few enough to load in seconds. */
export const MAX_EVENTS = 1_000_000;

export function checkOpen(task: Task, now: number): Refusal | undefined {
  const status = task.status(now);
  if (status === 'open') return;
  const hint = 'Open a new task to go on. The writes that this one made have not been undone.';
  if (status === 'closed') return refuse('task_closed', `Task ${task.id} has been closed.`, { hint });
  return refuse('task_expired', `Task ${task.id} expired at ${new Date(task.expiresAt(now)).toISOString()}.`, { hint });
}

/** Refuses a call that began at event `seq` and has not been sent, if its task has ended or been rolled back since. */
export function checkStillWanted(task: Task, { seq }: { seq: number }, now: number): Refusal | undefined {
  if (task.rolledBackAt < seq) return checkOpen(task, now);
  return refuse('conflict', `Task ${task.id} was rolled back while this call waited.`);
}

export function requireRoom(id: string, seq: number): void {
  if (seq >= MAX_EVENTS)
    throw refuse('task_full', `The journal of ${id} has reached ${MAX_EVENTS} events.`, { hint: 'Open a new task.' });
}

const INVALID_MESSAGES = {
  invalid_context: "The context does not fit the task type's schema.",
  invalid_params: "The params do not fit the intent's schema.",
  invalid_arguments: "The arguments do not fit the tool's input schema.",
};

/** Refuses a value that breaks its schema or holds a placeholder for an id. */
export function checkValid(
  code: keyof typeof INVALID_MESSAGES,
  { schema, validate }: CompiledSchema,
  value: JsonObject,
): Refusal | undefined {
  const errors = validate(value);
  if (errors.length > 0)
    return refuse(code, INVALID_MESSAGES[code], { errors, hint: 'Correct these fields and try again.' });
  const placeholders = findPlaceholders(schema, value);
  if (placeholders.length === 0) return;
  return refuse(code === 'invalid_arguments' ? 'placeholder_argument' : code, 'A required id holds a placeholder.', {
    errors: placeholders,
    hint: 'Look the real value up or ask the user for it. Do not guess.',
  });
}

/** Throws the refusal of a check, where that refusal need not be recorded. */
export function throwIf(refusal: Refusal | undefined): void {
  if (refusal) throw refusal;
}
