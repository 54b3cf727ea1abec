import { z } from 'zod';
import { filter } from '../config/knowledge.ts';
import { jsonObject } from '../config/task-types.ts';
import { stringifyJson } from '../json.ts';
import { identifier } from '../tasks/requests.ts';

export const MAX_QUERY_LENGTH = 20_000;
const MAX_TEXT_LENGTH = 8_000_000;
const MAX_METADATA_LENGTH = 8000;

const text = (most: number): z.ZodString =>
  z
    .string()
    .max(most)
    .refine((given) => given.isWellFormed() && !given.includes('\0'), 'expected text, with no NUL or lone surrogate');

const taskTypes = z.union([z.string(), z.array(z.string())]).optional();

const owners = z.object({
  user_id: identifier.or(z.int()).optional(),
  state_id: identifier.startsWith('st-').optional(),
});

const metadata = jsonObject
  .refine((fields) => taskTypes.safeParse(fields.task_type).success, {
    path: ['task_type'],
    message: 'expected the name of a task type, or a list of names',
  })
  .refine((fields) => owners.safeParse(fields).success, "expected user_id to be a user's id, and state_id a task's")
  .refine(
    (fields) => stringifyJson(fields).length <= MAX_METADATA_LENGTH,
    `expected at most ${MAX_METADATA_LENGTH} characters as JSON`,
  );

export const document = z.strictObject({
  id: identifier,
  title: text(1000).default(''),
  text: text(MAX_TEXT_LENGTH),
  metadata: metadata.default({}),
});

export const ingestRequest = z.strictObject({ documents: z.array(document) });

export const query = z.string().trim().min(1).max(MAX_QUERY_LENGTH);

export const stage = z.enum(['keywords', 'vectors', 'reranker']);

export const searchRequest = z.strictObject({
  query,
  top_k: z.int().min(1).max(100).optional(),
  filter: filter.optional(),
  task_type: identifier.optional(),
  without: z.array(stage).optional(),
});

export const listRequest = z.strictObject({
  after: identifier.optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});

export type Stage = z.output<typeof stage>;
export type Document = z.output<typeof document>;
export type SearchRequest = z.output<typeof searchRequest>;
export type ListRequest = z.output<typeof listRequest>;
