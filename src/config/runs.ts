import { z } from 'zod';
import { name } from './values.ts';

/** The settings of `agent:` that need no compiling. */
export const agentLimits = {
  model: name.optional().describe('An entry of `models`. Left out: `model`.'),
  max_steps: z.int().min(1).max(10_000).default(25).describe('The most replies that one run may ask the model for.'),
  max_tokens: z.int().positive().optional().describe('The most tokens, in and out, that one run may use.'),
  context_tokens: z.int().min(1000).default(100_000).describe('Old turns are compacted to keep a request under this.'),
  result_tokens: z.int().min(100).default(8000).describe('A larger result is cut to a preview that can be paged.'),
};

export const runSettings = z.strictObject({
  concurrency: z.int().min(1).max(10_000).default(256).describe('How many runs one process executes at once.'),
});
