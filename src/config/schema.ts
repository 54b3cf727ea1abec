import { z } from 'zod';
import { didYouMean } from '../lib/suggest.ts';
import { key, role, signIn } from './access.ts';
import { knowledge } from './knowledge.ts';
import { masking } from './masking.ts';
import { mcpSettings } from './mcp.ts';
import { model } from './models.ts';
import { rules } from './rules.ts';
import { runSettings } from './runs.ts';
import { server } from './servers.ts';
import { isStoreLocation } from './store-location.ts';
import { taskType } from './task-types.ts';
import { toolSettings } from './tools.ts';
import { duration, name } from './values.ts';
import { webhooks } from './webhooks.ts';

/** YAML reads a heading with nothing under it as null. */
function section<T extends z.ZodType>(schema: T): z.ZodType<z.output<T>> {
  return z.preprocess((value) => value ?? {}, schema);
}

const fields = z.strictObject({
  store: z
    .string()
    .min(1)
    .refine(isStoreLocation, 'expected a postgres:// URL or the path of a SQLite file')
    .default('.taskward/taskward.db'),
  keys: section(z.record(name, key)),
  roles: section(z.record(name, section(role))),
  sign_in: signIn.optional(),
  model: model.optional(),
  models: section(z.record(name, model)),
  servers: section(z.record(name, server)),
  tools: section(z.record(z.string(), section(toolSettings))),
  rules,
  task_types: section(z.record(name, section(taskType))),
  approvals: section(z.strictObject({ expire_after: duration.prefault('24h') })),
  knowledge: section(knowledge),
  masking: section(masking),
  retention: duration.optional().describe('How long a task is kept after it has ended. Left out: for ever.'),
  runs: section(runSettings),
  mcp: section(mcpSettings),
  webhooks,
  log_calls: z.boolean().default(false).describe('Log every call, not only those that fail or are refused.'),
  http: section(z.strictObject({ hosts: z.array(z.string()).optional(), origins: z.array(z.url()).default([]) })),
});

export type Settings = z.output<typeof fields>;

export const settings = fields.superRefine(
  ({ keys, sign_in, roles, models, task_types }, context) => {
    const problem = (message: string, ...path: PropertyKey[]): void =>
      context.addIssue({ code: 'custom', message, path });
    const roleNames = ['admin', ...Object.keys(roles)];
    const holders = new Map<string, string>();
    const findRole = (role: string, ...path: PropertyKey[]): void => {
      if (!roleNames.includes(role))
        problem(`there is no role "${role}".${didYouMean(role, roleNames)}`, ...path, 'role');
    };
    sign_in?.grants.forEach(({ role, user_id }, index) => {
      findRole(role, 'sign_in', 'grants', index);
      if (role === 'admin' && user_id) problem('an admin cannot be bound to one user.', 'sign_in', 'grants', index);
    });
    for (const [keyName, { role, hash }] of Object.entries(keys)) {
      findRole(role, 'keys', keyName);
      if (holders.has(hash)) problem(`key "${holders.get(hash)}" has the same secret.`, 'keys', keyName, 'secret');
      if (keyName === 'operator') problem('the name "operator" is kept for the command line.', 'keys', keyName);
      holders.set(hash, keyName);
    }
    if (Object.hasOwn(roles, 'admin')) problem('the role "admin" is built in. Choose another name.', 'roles', 'admin');

    for (const [typeName, { intents }] of Object.entries(task_types)) {
      for (const [intent, { output: { model: wanted } = {} }] of Object.entries(intents)) {
        if (wanted === undefined || Object.hasOwn(models, wanted)) continue;
        const message = `there is no model "${wanted}".${didYouMean(wanted, Object.keys(models))}`;
        problem(message, 'task_types', typeName, 'intents', intent, 'output', 'model');
      }
    }

    const typeNames = Object.keys(task_types);
    for (const [typeName, { intents }] of Object.entries(task_types)) {
      for (const [intent, { history }] of Object.entries(intents)) {
        for (const given of history?.task_types?.filter((type) => !typeNames.includes(type)) ?? []) {
          const message = `there is no task type "${given}".${didYouMean(given, typeNames)}`;
          problem(message, 'task_types', typeName, 'intents', intent, 'history', 'task_types');
        }
      }
    }
    for (const [roleName, grants] of Object.entries(roles)) {
      for (const list of ['task_types', 'oversee', 'unmask'] as const) {
        grants[list].list.forEach((given, index) => {
          // A name that is like no task type may be one that was retired, whose tasks are still on record.
          const suggestion = /[*?{[]/.test(given) || typeNames.includes(given) ? '' : didYouMean(given, typeNames);
          if (suggestion) problem(`there is no task type "${given}".${suggestion}`, 'roles', roleName, list, index);
        });
      }
    }
  },
  { when: ({ issues }) => issues.length === 0 },
);
