import { z } from 'zod';
import { knowledgeGrant } from './knowledge.ts';
import { compilePatterns, name, patterns } from './values.ts';

const grant = patterns.prefault([]);

export const role = z.strictObject({
  task_types: grant,
  intents: grant,
  tools: grant,
  direct_tools: grant,
  resources: grant,
  prompts: grant,
  oversee: grant,
  knowledge: z.array(knowledgeGrant).transform(compilePatterns).prefault([]),
  /** The task types whose journals it may ask to see unmasked. */
  unmask: grant,
});

export type Role = z.output<typeof role>;

export const ADMIN: Role = role.parse(Object.fromEntries(Object.keys(role.shape).map((list) => [list, ['*']])));

export const key = z.strictObject({
  secret: z.string().regex(/^[\x21-\x7e]+$/, 'expected a secret of visible ASCII characters, with no spaces'),
  role: name,
});
