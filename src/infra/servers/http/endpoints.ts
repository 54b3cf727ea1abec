import type { EndpointConfig } from '../../../config/api-servers.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import type { ToolDefinition } from '../../../lib/mcp/connection.ts';
import { isSafe, locate, mediaKind, type HttpOperation, type Parameter, placeholders } from './operation.ts';

/** The contract of an endpoint that was declared by hand. */
function endpointDefinition(name: string, endpoint: EndpointConfig): ToolDefinition {
  const { description, method, input_schema, output_schema, effect } = endpoint;
  const required = urlParameters(endpoint).map(({ argument }) => argument);
  const properties = Object.fromEntries(required.map((argument) => [argument, { type: ['string', 'integer'] }]));
  return {
    name,
    ...(description && { description }),
    inputSchema: input_schema ?? { type: 'object', properties, required },
    ...(output_schema && { outputSchema: output_schema }),
    annotations: { readOnlyHint: effect ? effect === 'read' : isSafe(method) },
  };
}

function urlParameters({ url, path, arguments: placed }: EndpointConfig): Parameter[] {
  return placeholders({ path: url ?? path ?? '', query: '' }).map((name) => {
    const renamed = Object.entries(placed).find(([, place]) => place.in === 'path' && place.name === name);
    return { argument: renamed?.[0] ?? name, name, in: 'path' };
  });
}

/** Marks the members of a multipart form that are files, which have the shape `{filename, content_type, base64}`. */
function fileFields(schema: unknown): Map<string, { file: boolean }> {
  const propertiesOf = (each: unknown): JsonObject =>
    isObject(each) && isObject(each.properties) ? each.properties : {};
  const isFile = (each: unknown): boolean => 'base64' in propertiesOf(each) || (isObject(each) && isFile(each.items));
  return new Map(Object.entries(propertiesOf(schema)).map(([name, each]) => [name, { file: isFile(each) }]));
}

export function endpointOperation(name: string, endpoint: EndpointConfig, baseUrl?: string): HttpOperation {
  const { method, path, body: whole, content_type: contentType, input_schema } = endpoint;
  const base = endpoint.url ?? baseUrl;
  if (base === undefined) throw new Error(`The endpoint ${name} has a path, so its server needs a base_url.`);
  const parameters = urlParameters(endpoint);
  const names = new Map<string, string>();
  for (const [argument, { in: place, name = argument }] of Object.entries(endpoint.arguments)) {
    if (place === 'body') names.set(argument, name);
    else if (place !== 'path') parameters.push({ argument, name, in: place });
  }
  const hasBody = whole !== undefined || names.size > 0 || !(isSafe(method) || method === 'DELETE');
  if (hasBody && whole === undefined && ['text', 'binary'].includes(mediaKind(contentType))) {
    throw new Error(
      `The endpoint ${name} sends ${contentType}, so it needs body: the argument that holds the content.`,
    );
  }
  const bodySchema =
    whole !== undefined && isObject(input_schema?.properties) ? input_schema.properties[whole] : input_schema;
  return {
    definition: endpointDefinition(name, endpoint),
    method,
    ...locate(base, path),
    parameters,
    rest: hasBody && whole === undefined ? 'body' : 'query',
    body: hasBody ? { contentType, argument: whole, required: true, names, fields: fileFields(bodySchema) } : undefined,
    accept: 'application/json, */*;q=0.8',
  };
}
