import { z } from 'zod';
import { messageOf } from '../../lib/errors.ts';
import { fingerprint } from '../../lib/ids.ts';
import { isObject, type JsonObject, MAX_DEPTH, nestsDeeperThan } from '../../lib/json.ts';
import type { ToolDefinition } from '../../lib/mcp/connection.ts';
import { flatten } from '../../lib/schema/flatten.ts';

/** Is derived from the contract, as in `v-3f9a1c0be27d`, so that every process and every environment agrees on it. */
export type ToolVersion = string;

/** What a server says of one tool, before the config changes it. */
export interface Contract {
  /** Identifies the contract. A version is too short for that, since a hostile server could search for a collision. */
  digest: string;
  version: ToolVersion;
  /** Under the server's own name for the tool. */
  definition: ToolDefinition;
  /** The body of the `PUT /tools/{name}` that made it. */
  registration?: JsonObject;
}

const text = z.string().optional();
const flag = z.boolean().optional();
const icon = z.looseObject({
  src: z.string(),
  mimeType: text,
  sizes: z.array(z.string()).optional(),
  theme: z.enum(['light', 'dark']).optional(),
});

/** A tool's optional members, in the shapes that MCP gives them. */
const OPTIONAL = new Map<string, z.ZodType>(
  Object.entries({
    title: text,
    description: text,
    annotations: z.looseObject({
      title: text,
      readOnlyHint: flag,
      destructiveHint: flag,
      idempotentHint: flag,
      openWorldHint: flag,
    }),
    icons: z.array(icon),
    execution: z.looseObject({ taskSupport: z.enum(['forbidden', 'optional', 'required']).optional() }),
    _meta: z.looseObject({}),
  }),
);

function withoutNulls(object: JsonObject, keys = Object.keys(object)): JsonObject {
  return Object.fromEntries(
    Object.entries(object).filter(([key, value]) => value !== undefined && (value !== null || !keys.includes(key))),
  );
}

function asSchemaObject(schema: unknown): JsonObject {
  if (isObject(schema)) return schema;
  return schema ? {} : { not: {} };
}

/** Repairs a fault only if the intended meaning is clear, and a client would otherwise refuse the whole tool list. */
function readSchema(member: string, given: unknown, repairs: string[]): JsonObject {
  if (!isObject(given)) throw new Error(`its ${member} is not an object`);
  let schema = withoutNulls(given, ['required', 'properties']);
  if (given.required === null || given.properties === null) repairs.push(`a null in its ${member} was dropped`);
  if (member === 'inputSchema' && schema.type !== 'object') {
    if (![schema.type ?? 'object'].flat().includes('object')) throw new Error('its inputSchema is not of type object');
    schema = { ...schema, type: 'object' };
    repairs.push('its inputSchema was given the type object');
  }
  try {
    flatten(schema);
  } catch (error) {
    throw new Error(`in its ${member}, ${messageOf(error)}`, { cause: error });
  }
  // MCP wants an object for each property at the root, where JSON Schema also takes a boolean.
  const properties = Object.entries(schema.properties ?? {});
  if (properties.every(([, property]) => isObject(property))) return schema;
  const asObjects = properties.map(([name, property]) => [name, asSchemaObject(property)] as const);
  return { ...schema, properties: Object.fromEntries(asObjects) };
}

/** Checks a tool as a server listed it, and says what had to be repaired. Throws if it cannot be used. */
export function readContract(listed: unknown, registration?: JsonObject): { contract: Contract; repairs: string[] } {
  if (!isObject(listed) || typeof listed.name !== 'string' || !/^[^\p{Cc}\p{Cs}]{1,512}$/u.test(listed.name)) {
    throw new Error('it has no name of 1 to 512 printable characters');
  }
  if (nestsDeeperThan(2 * MAX_DEPTH, listed)) throw new Error('it nests too deeply');
  const repairs: string[] = [];
  const members = Object.entries(withoutNulls(listed)).flatMap(([member, given]) => {
    const value = member === 'annotations' && isObject(given) ? withoutNulls(given) : given;
    if (OPTIONAL.get(member)?.safeParse(value).success !== false) return [[member, value] as const];
    repairs.push(`its malformed ${member} was dropped`);
    return [];
  });
  const inputSchema = readSchema('inputSchema', listed.inputSchema ?? {}, repairs);
  const definition: ToolDefinition = { ...Object.fromEntries(members), name: listed.name, inputSchema };
  if ('outputSchema' in definition)
    definition.outputSchema = readSchema('outputSchema', definition.outputSchema, repairs);
  const digest = fingerprint(definition, registration);
  return { contract: { digest, version: `v-${digest.slice(0, 12)}`, definition, registration }, repairs };
}
