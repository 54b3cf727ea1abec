import { z } from 'zod';
import { name } from './values.ts';

const history = z.strictObject({
  task_types: z.array(name).min(1).optional().describe("Left out: the task's own type."),
  similar: z.int().min(0).max(20).default(2).describe('How many similar tasks to add to the latest one.'),
});

/** `true` is short for the default settings, and `false` for none. */
function expandSwitch(given: unknown): unknown {
  if (given === true) return {};
  return given === false ? undefined : given;
}

/** What an intent says about its prompt, apart from the template. */
export const promptSettings = {
  history: z
    .preprocess(expandSwitch, history.optional())
    .optional()
    .describe("Adds summaries of the user's earlier tasks."),
  max_prompt_tokens: z.int().min(50).optional().describe('8000, or no limit for an intent with an `output`.'),
};

export const memory = z.boolean().default(false).describe("Puts the user's saved facts into the task's prompts.");
