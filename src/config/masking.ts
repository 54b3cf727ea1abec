import { z } from 'zod';
import { compilePatterns, scalarText } from './values.ts';

const DETECTED = ['phone', 'email', 'card', 'id_number', 'credential'] as const;

/** `homeAddress`, `Home-Address` and `home_address` are one name. */
export function snakeCase(name: string): string {
  return name.replace(/(?<=[a-z])(?=[A-Z])|[- ]/g, '_').toLowerCase();
}

const fieldNames = z
  .array(z.string().min(1))
  .transform((names) => compilePatterns(names.map(snakeCase)))
  .prefault([]);

export const masking = z.strictObject({
  detect: z
    .array(z.enum(DETECTED))
    .default([...DETECTED])
    .describe('What is recognised in any text. An empty list leaves only marked fields masked.'),
  results: z
    .array(z.enum(DETECTED))
    .default(['credential'])
    .describe('What is masked in the results that any model reads. An empty list shows them as they are.'),
  fields: fieldNames.describe('Names or globs of fields that are always masked.'),
  keep_fields: fieldNames.describe('Names or globs of fields whose numbers are business numbers.'),
  keep_values: z.array(scalarText).default([]).describe('Public values, such as your own hotline.'),
});

export type MaskingConfig = z.output<typeof masking>;
