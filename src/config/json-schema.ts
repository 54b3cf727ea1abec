import { z } from 'zod';
import type { JsonObject } from '../lib/json.ts';
import { settings } from './schema.ts';
import { server, serverKinds } from './servers.ts';
import { output } from './task-types.ts';

/** Zod's bounds on every integer say nothing to a reader. */
export function dropIntegerBounds(jsonSchema: z.core.JSONSchema.BaseSchema): void {
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
}

/** What a Zod schema takes, as JSON Schema. */
export function inputSchemaOf(schema: z.ZodType): JsonObject {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    override: ({ zodSchema, jsonSchema }) => {
      if ((zodSchema as unknown) === server) jsonSchema.anyOf = Object.values(serverKinds).map(inputSchemaOf);
      // A setting that is rewritten before it is checked has short forms too, and may be left out.
      if (zodSchema instanceof z.ZodPipe && zodSchema.in instanceof z.ZodTransform) delete jsonSchema.type;
      if (zodSchema instanceof z.ZodObject)
        jsonSchema.required &&= jsonSchema.required.filter(
          (key) => !(zodSchema.shape[key] as z.ZodType).safeParse(undefined).success,
        );
      if ((zodSchema as unknown) === output) Object.assign(jsonSchema, { required: [], additionalProperties: true });
      dropIntegerBounds(jsonSchema);
    },
  });
  return json;
}

/** The schema of `taskward.yaml`, for editors. */
export function configSchema(): JsonObject {
  return { $schema: 'https://json-schema.org/draft/2020-12/schema', title: 'Taskward', ...inputSchemaOf(settings) };
}
