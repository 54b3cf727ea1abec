import { z } from 'zod';
import { jsonObject } from '../config/task-types.ts';
import { identifier, intentRequest } from '../tasks/requests.ts';
import { MAX_REPLY_LENGTH } from './output.ts';

const text = z.string().max(MAX_REPLY_LENGTH);

export const extractRequest = z
  .strictObject({
    schema: jsonObject.optional().describe("Left out, the `output` of the task's current intent."),
    text: text.optional().describe("A model's reply to read."),
    truncated: z.boolean().optional().describe('Whether that reply hit its length limit.'),
    input: text.optional().describe('What that model was asked about, for fallback rules.'),
    prompt: text.min(1).optional().describe('What to ask a model, in place of `text`.'),
    model: identifier.optional().describe('An entry of `models` to ask.'),
    fallbacks: jsonObject.optional().describe('Rules for fields that the reply does not give, by dotted path.'),
    state_id: identifier.optional(),
  })
  .superRefine((request, context) => {
    const problem = (path: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [path], message });
    const [form, others] = request.prompt === undefined ? ['text', ['model']] : ['prompt', ['text', 'truncated']];
    if (!(form in request)) problem('text', 'required, unless there is a prompt');
    else for (const other of others) if (other in request) problem(other, `does not go with ${form}`);
  });

export const askingIntentRequest = intentRequest.extend({
  ask: z.boolean().optional().describe("Also ask the model for the intent's `output`, and return it."),
});

export type ExtractRequest = z.output<typeof extractRequest>;
