import { z } from 'zod';
import { dropIntegerBounds } from '../../config/json-schema.ts';
import { identifier, problem } from '../../lib/contracts/common.ts';
import { namedSchemas } from '../../lib/contracts/contract.ts';
import type { Route } from '../../lib/contracts/routes.ts';
import type { JsonObject } from '../../lib/json.ts';
import { VERSION } from '../../lib/runtime.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

/** Rewrites the parts of a schema that client generators would get wrong. */
function adaptForGenerators({ jsonSchema }: { jsonSchema: JsonSchema }): void {
  dropIntegerBounds(jsonSchema);
  // Generators treat an object with no `properties` as an empty one.
  if (jsonSchema.type === 'object' && !jsonSchema.properties) jsonSchema.additionalProperties ??= true;
  // A format says the same as its pattern, and Python's regular expressions, among others, have no `\p{…}`.
  if (jsonSchema.format || jsonSchema.pattern?.includes('\\p{')) delete jsonSchema.pattern;
}

/**
 * Responses are converted as inputs too. Their objects then allow extra members, so a generated client survives a new
 * field.
 */
const CONVERSION = { io: 'input', unrepresentable: 'any', override: adaptForGenerators } as const;

const uriOf = (name: string): string => `#/components/schemas/${name}`;

function inline(schema: z.ZodType, io: 'input' | 'output' = 'input'): JsonSchema {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, { ...CONVERSION, io });
  return json;
}

function content(type: string, schema: z.ZodType | undefined): JsonObject {
  if (!schema) return {};
  const name = namedSchemas.get(schema)?.id;
  return { [type]: { schema: name ? { $ref: uriOf(name) } : inline(schema) } };
}

function componentSchemas(): JsonObject {
  const { schemas } = z.toJSONSchema(namedSchemas, { ...CONVERSION, uri: uriOf });
  return Object.fromEntries(Object.entries(schemas).map(([name, { $schema, $id, ...schema }]) => [name, schema]));
}

/** A parameter travels as text, and OpenAPI wants the type that it is parsed into. */
function parametersIn(place: 'path' | 'query' | 'header', schemas: Record<string, z.ZodType> = {}): JsonObject[] {
  return Object.entries(schemas).map(([name, parameter]) => {
    const { description, ...schema } = inline(parameter, 'output');
    return { name, in: place, required: !parameter.safeParse(undefined).success, description, schema };
  });
}

function responsesOf({ response, events, statuses = { 200: 'The answer.' } }: Route): JsonObject {
  const successes = Object.entries(statuses).map(([status, description]) => {
    const stream = status === '200' && content('text/event-stream', events);
    return [status, { description, content: { ...content('application/json', response), ...stream } }] as const;
  });
  return { ...Object.fromEntries(successes), default: { $ref: '#/components/responses/Refusal' } };
}

function operationOf(route: Route): JsonObject {
  const { operationId, summary, path, query, headers, body } = route;
  // A request body is inline with a title. If it were a component, generators would make its fields with defaults
  // required.
  const title = `${operationId.charAt(0).toUpperCase()}${operationId.slice(1)}Request`;
  return {
    operationId,
    summary,
    parameters: [
      ...parametersIn('path', path.includes('{id}') ? { id: identifier } : {}),
      ...parametersIn('query', query?.shape),
      ...parametersIn('header', headers),
    ],
    requestBody: body && { required: true, content: { 'application/json': { schema: { title, ...inline(body) } } } },
    responses: responsesOf(route),
  };
}

/** The routes' contracts as OpenAPI 3.1. */
export function describeRoutes(routes: Route[]): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const route of routes)
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route) };
  return {
    openapi: '3.1.0',
    info: { title: 'Taskward', version: VERSION },
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer', description: 'A key, a task token or a JWT.' } },
      schemas: componentSchemas(),
      responses: {
        Refusal: { description: 'An RFC 9457 problem.', content: content('application/problem+json', problem) },
      },
    },
  };
}
