import { z } from 'zod';
import { identifier, jsonObject, usage } from './common.ts';
import { type ContractGroup, named } from './contract.ts';
import { MAX_REPLY_LENGTH } from './limits.ts';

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
export type ExtractRequest = z.output<typeof extractRequest>;

/** The kinds of error in a reply that were repaired or skipped while it was read. */
const repair = z.enum([
  'comments',
  'commas',
  'cut_off',
  'double_encoded',
  'literals',
  'other_candidates',
  'punctuation',
  'quotes',
  'unknown_keys',
  'unescaped_text',
  'wrapper',
]);
export type Repair = z.output<typeof repair>;

const causes = z.record(z.string(), z.string());

const report = z.object({
  _missing_fields: z
    .array(z.string())
    .describe('The required fields that could not be had, as dotted paths. The empty path is the whole value.'),
  _filled_fields: z.array(z.string()),
  _reasons: causes.describe('The cause for each missing or filled field.'),
  _dropped: causes
    .optional()
    .describe('Optional fields that the reply gave and that were left out, each with its cause.'),
  _repairs: z.array(repair).optional(),
});
export type Report = z.output<typeof report>;

export const extracted = named(
  'Extraction',
  z.object({
    value: z.unknown(),
    _status: z.enum(['complete', 'filled', 'partial']).describe('Unless it is `partial`, the value fits the schema.'),
    ...report.shape,
    usage: usage.optional().describe('Given if a model was asked.'),
    audit_id: z
      .string()
      .optional()
      .describe('Outside a task: the journal that records it, if a model was asked or a field was filled.'),
  }),
);
export type Extracted = z.output<typeof extracted>;

export const extractContracts = {
  'POST /extract': {
    operationId: 'extract',
    summary: "Get a value that fits a schema from a model's reply, or ask a model for one",
    body: extractRequest,
    response: extracted,
  },
} satisfies ContractGroup;
