import { z } from 'zod';
import { jsonObject } from '../config/task-types.ts';
import { identifier } from '../tasks/requests.ts';
import { RUN_STATUSES } from './status.ts';

const MAX_MESSAGE_LENGTH = 1_000_000;

const waits = z.boolean().default(true).describe('False answers at once, with 202.');

export const chatRequest = z
  .strictObject({
    message: z.string().max(MAX_MESSAGE_LENGTH).regex(/\S/, 'expected some text'),
    state_id: identifier.optional().describe('The task to go on in.'),
    task_type: identifier.optional().describe('With user_id, opens a task.'),
    user_id: identifier.optional(),
    initial_context: jsonObject.optional(),
    stream: z.boolean().default(false).describe('Answers with server-sent events.'),
    wait: waits,
  })
  .superRefine((request, context) => {
    const problem = (path: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [path], message });
    if (request.state_id === undefined) {
      for (const field of ['task_type', 'user_id'] as const)
        if (request[field] === undefined) problem(field, 'required, unless there is a state_id');
    } else if (request.initial_context) problem('initial_context', 'does not go with state_id');
  });

export const resumeRequest = z
  .strictObject({
    value: z.unknown().optional().describe('What `interrupt` returns.'),
    interrupt_id: identifier.optional().describe('Which one is answered, if there are several.'),
    wait: waits,
  })
  .refine(({ value }) => value !== undefined, { path: ['value'], message: 'required' });

export const runsRequest = z.strictObject({
  state_id: identifier.optional(),
  status: z.enum(RUN_STATUSES).optional(),
  after: identifier.optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});

export const historyRequest = z.strictObject({
  before: identifier.optional().describe('The `next` of the page before.'),
  limit: z.coerce.number().int().min(1).max(100).default(20),
});

export type ChatRequest = z.output<typeof chatRequest>;
export type ResumeRequest = z.output<typeof resumeRequest>;
export type RunsRequest = z.output<typeof runsRequest>;
export type HistoryRequest = z.output<typeof historyRequest>;
