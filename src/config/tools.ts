import { z } from 'zod';
import { guards } from './guards.ts';
import { jsonSchema } from './task-types.ts';
import { duration, rate, timeout } from './values.ts';

const fallback = z
  .strictObject({ cached: duration.optional(), value: z.unknown().optional() })
  .refine((given) => 'cached' in given !== 'value' in given, 'expected either cached or value')
  .transform(({ cached, value }): { cached: number } | { value: unknown } => (cached ? { cached } : { value }));

/** One entry under `tools:`. Nothing has a default, so that entries that match the same tool can be merged. */
export const toolSettings = z.strictObject({
  effect: z.enum(['read', 'write']).optional(),
  /** Whether a write that may have run can be sent again. A server's own `idempotentHint` never decides this. */
  idempotent: z.boolean().optional(),
  timeout: timeout.optional(),
  rate: rate.optional(),
  total_rate: rate.optional(),
  repeat: z.union([z.literal(false), rate], { error: 'expected a rate such as 3/60s, or false' }).optional(),
  fallback: fallback.optional(),
  guards: guards.optional(),
  /** The agent's model must ask for this read twice. False turns that off for reads that have proved large. */
  large: z.boolean().optional(),
  pin: z.boolean().optional(),
  description: z.string().optional(),
  /** These two are checked as well as the server's own, so they can only tighten. */
  input_schema: jsonSchema.optional(),
  output_schema: jsonSchema.optional(),
});

export type ToolSettings = z.output<typeof toolSettings>;
