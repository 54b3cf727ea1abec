import { inputSchemaOf } from '../config/json-schema.ts';
import type { JsonObject } from '../json.ts';
import { REFUSAL_CODES } from '../refusal.ts';
import { VERSION } from '../runtime.ts';
import { identifier } from '../tasks/requests.ts';
import type { Route } from './route.ts';

const text = { type: 'string' };

const PROBLEM = {
  type: 'object',
  required: ['status', 'code', 'detail'],
  properties: {
    status: { type: 'integer' },
    code: { enum: REFUSAL_CODES },
    detail: text,
    hint: { ...text, description: 'What to do next.' },
    errors: { type: 'array', items: { type: 'object', properties: { path: text, message: text } } },
    retry_after: { type: 'number', description: 'Seconds.' },
  },
};

function parametersOf({ path, query }: Route): JsonObject[] {
  const { properties = {}, required = [] } = (query ? inputSchemaOf(query) : {}) as {
    properties?: Record<string, JsonObject>;
    required?: string[];
  };
  const inPath = path.includes(':id')
    ? [{ name: 'id', in: 'path', required: true, schema: inputSchemaOf(identifier) }]
    : [];
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: 'query',
    required: required.includes(name),
    schema,
  }));
  return [...inPath, ...inQuery];
}

function operationOf(route: Route): JsonObject {
  const { method, path, summary, body, status = 200 } = route;
  const answer = { description: 'The answer.', content: { 'application/json': { schema: { type: 'object' } } } };
  return {
    operationId: `${method.toLowerCase()}${path.replaceAll(':', 'by_').replace(/\W+/g, '_')}`,
    summary,
    parameters: parametersOf(route),
    requestBody: body && { required: true, content: { 'application/json': { schema: inputSchemaOf(body) } } },
    responses: { [status]: answer, '2XX': answer, default: { $ref: '#/components/responses/Refusal' } },
  };
}

/** The REST interface as OpenAPI 3.1, from the same schemas that check its requests. */
export function describeRoutes(routes: Route[]): JsonObject {
  const paths: Record<string, JsonObject> = {};
  for (const route of routes)
    (paths[route.path.replace(':id', '{id}')] ??= {})[route.method.toLowerCase()] = operationOf(route);
  return {
    openapi: '3.1.0',
    info: { title: 'Taskward', version: VERSION },
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer', description: 'A key, a task token or a JWT.' } },
      responses: {
        Refusal: { description: 'An RFC 9457 problem.', content: { 'application/problem+json': { schema: PROBLEM } } },
      },
    },
  };
}
