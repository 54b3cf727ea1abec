import { z } from 'zod';
import { jsonObject, MAX_TASK_SECONDS, maxRetries } from '../config/task-types.ts';

/** Text that is stored or compared as it is. Neither database keeps a NUL or half a surrogate pair faithfully. */
export const identifier = z
  .string()
  .min(1)
  .max(256)
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'expected text without control characters');

const seconds = z.number().positive().max(MAX_TASK_SECONDS);

export const openRequest = z.strictObject({
  user_id: identifier,
  task_type: identifier,
  initial_context: jsonObject.default({}),
  timeout_seconds: seconds.optional(),
  max_retries: maxRetries.optional(),
  external_id: identifier.optional(),
});

export const updateRequest = z.strictObject({
  context: jsonObject.optional().describe('Fields to add. One that is already set keeps its value.'),
  timeout_seconds: seconds.optional().describe('Sets the deadline to this long from now.'),
  extend_seconds: seconds.optional().describe('Moves the deadline on by this much.'),
  rotate_token: z.boolean().optional().describe('Makes a new token, and revokes the old one.'),
});

export const rollbackRequest = z.strictObject({
  to: z
    .union([z.int().min(0), identifier], { error: 'expected the seq of an event, the name of an intent, or "start"' })
    .describe('The seq of an event, the name of an intent that was declared, or "start".'),
  context: jsonObject.optional().describe('Fields to correct.'),
});

export const intentRequest = z.strictObject({
  state_id: identifier.optional(),
  intent: identifier,
  params: jsonObject.default({}),
});

export const listRequest = z.strictObject({
  user_id: identifier.optional(),
  task_type: identifier.optional(),
  external_id: identifier.optional(),
  status: z.enum(['open', 'closed', 'expired']).optional(),
  search: identifier.optional().describe('Part of the state_id, user_id or external_id.'),
  problems: z.stringbool().optional().describe('Whether anything in it was refused or failed.'),
  after: identifier.optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});

export type OpenRequest = z.output<typeof openRequest>;
export type UpdateRequest = z.output<typeof updateRequest>;
export type RollbackRequest = z.output<typeof rollbackRequest>;
export type IntentRequest = z.output<typeof intentRequest>;
export type ListRequest = z.output<typeof listRequest>;
