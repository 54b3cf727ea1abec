import { z } from 'zod';
import { asText } from '../lib/coerce.ts';
import { jsonObject } from '../lib/contracts/common.ts';
import { filter } from '../lib/contracts/knowledge.ts';
import { MAX_TASK_SECONDS } from '../lib/contracts/limits.ts';
import { maxRetries } from '../lib/contracts/tasks.ts';
import { messageOf } from '../lib/errors.ts';
import { isObject, type JsonObject } from '../lib/json.ts';
import { Output } from '../lib/output/output.ts';
import { compileSchema, type Validator } from '../lib/schema/validate.ts';
import { didYouMean } from '../lib/suggest.ts';
import { compileTemplate } from './prompt-template.ts';
import { memory, promptSettings } from './prompts.ts';
import { correctable, intentClauses, rules } from './rules.ts';
import { agentLimits } from './runs.ts';
import { duration, name, patterns } from './values.ts';

/** A transform for a setting that is compiled once, at load. What the compiler throws is that setting's error. */
export function compiled<In, Out>(compile: (input: In) => Out): (input: In, context: z.RefinementCtx) => Out {
  return (input, context) => {
    try {
      return compile(input);
    } catch (error) {
      context.addIssue(messageOf(error));
      return z.NEVER;
    }
  };
}

export interface CompiledSchema {
  schema: JsonObject;
  validate: Validator;
}

export const jsonSchema = jsonObject.transform(
  compiled((schema): CompiledSchema => ({ schema, validate: compileSchema(schema) })),
);

const anyObject = jsonSchema.prefault({ type: 'object' });

const outputSettings = z.strictObject({
  schema: jsonObject,
  fallbacks: jsonObject.optional().describe('Rules for fields that the reply does not give, by dotted path.'),
  model: name.optional().describe('An entry of `models` to ask.'),
});

/** The value that a step ends in. A JSON Schema alone is short for `{ schema }`. */
export const output = z.preprocess(
  (given) =>
    isObject(given) && !Object.keys(outputSettings.shape).some((key) => key in given) ? { schema: given } : given,
  outputSettings.transform(
    compiled(({ schema, fallbacks, model }) => ({ output: new Output(schema, fallbacks), model })),
  ),
);

export type DeclaredOutput = z.output<typeof output>;

const intent = z.strictObject({
  description: z.string().optional(),
  params: anyObject.describe("The JSON Schema of the intent's params."),
  tools: patterns.prefault([]),
  prompt: z.string().transform(compiled(compileTemplate)).prefault('').describe('A Liquid template.'),
  knowledge: filter.optional().describe('The metadata of the documents that this step draws on. {} is all of them.'),
  next: z.array(name).optional().describe('The intents that may follow. Left out: any.'),
  output: output.optional(),
  ...promptSettings,
  ...intentClauses,
});

const agent = z.strictObject({
  instructions: z.string().transform(compiled(compileTemplate)).prefault(''),
  output: output.optional().describe('The value that a run ends in.'),
  ...agentLimits,
});

export type AgentConfig = z.output<typeof agent>;

const taskTime = duration
  .refine((ms) => ms <= MAX_TASK_SECONDS * 1000, 'expected at most 366 days')
  .transform(Math.ceil);

const fields = z.strictObject({
  description: z.string().optional(),
  context: anyObject.describe('The JSON Schema of `initial_context`.'),
  subject: z
    .string()
    .min(1)
    .optional()
    .describe('The context field that a task is about. Rules see the writes of every task on it.'),
  correctable: correctable.optional(),
  timeout: taskTime.optional().describe('How long a task may last. Left out: 30m, or 7d if it has `idle`.'),
  idle: taskTime.optional().describe('A task ends once nothing has happened in it for this long.'),
  max_retries: maxRetries.default(2).describe('For reads and idempotent tools.'),
  tools: patterns.prefault([]),
  resources: patterns.prefault([]),
  prompts: patterns.prefault([]),
  versions: z
    .record(z.string(), z.union([z.string(), z.number()]))
    .default({})
    .describe('The contract versions that its tools are pinned to.'),
  memory,
  start: z.array(name).optional().describe('The intents that may come first. Left out: any.'),
  agent: z.preprocess((value) => value ?? {}, agent).optional(),
  workflow: z.string().min(1).optional().describe('A module that exports a LangGraph StateGraph.'),
  rules,
  intents: z
    .record(
      name,
      z.preprocess((value) => value ?? {}, intent),
    )
    .default({}),
});

export type Intent = z.output<typeof intent>;
export type TaskType = z.output<typeof fields>;

export function timeoutOf({ timeout, idle }: TaskType): number {
  return timeout ?? (idle === undefined ? 30 * 60_000 : Math.max(idle, 7 * 86_400_000));
}

export const taskType = fields.superRefine(
  (type, context) => {
    const known = Object.keys(type.intents);
    const checkNames = (names: string[] = [], ...path: string[]): void =>
      names.forEach((given, index) => {
        const message = `there is no intent "${given}" in this task type.${didYouMean(given, known)}`;
        if (!known.includes(given)) context.addIssue({ code: 'custom', message, path: [...path, index] });
      });
    checkNames(type.start, 'start');
    if (type.agent && type.workflow)
      context.addIssue({
        code: 'custom',
        message: 'a task type has an agent or a workflow, not both.',
        path: ['workflow'],
      });
    for (const [key, { next }] of Object.entries(type.intents)) checkNames(next, 'intents', key, 'next');

    const { properties, required } = type.context.schema;
    const named = [...Object.keys(properties ?? {}), ...(Array.isArray(required) ? required.map(asText) : [])];
    const checkField = (field: string, ...path: PropertyKey[]): void => {
      const message = `the context schema has no field "${field}".${didYouMean(field, named)}`;
      if (named.length > 0 && !named.includes(field)) context.addIssue({ code: 'custom', message, path });
    };
    if (type.subject) checkField(type.subject, 'subject');
    type.correctable?.fields.forEach((field, index) => checkField(field, 'correctable', 'fields', index));
  },
  { when: ({ issues }) => issues.length === 0 },
);
