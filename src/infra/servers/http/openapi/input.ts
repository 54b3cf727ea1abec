import { headerName } from '../../../../config/credentials.ts';
import { asText } from '../../../../lib/coerce.ts';
import type { JsonObject } from '../../../../lib/json.ts';
import { type HttpOperation, type Parameter, placeholders } from '../operation.ts';
import { type Description, listOf, objectOf } from './document.ts';
import { bodyArguments, styleOf } from './request-body.ts';
import { type Schemas, unusedName } from './schemas.ts';

const PLACES = ['path', 'query', 'header', 'cookie'] as const;

export interface OpenApiSource {
  description: Description;
  schemas: Schemas;
  /** Whether a header is Taskward's to set. */
  isReserved: (header: string) => boolean;
}

type UrlTemplate = Pick<HttpOperation, 'path' | 'query'>;
type Declared = JsonObject & Pick<Parameter, 'name' | 'in'>;

/** The parameters that are the caller's to give. An operation's own replace those of its path. */
function parametersOf(
  { description, isReserved }: OpenApiSource,
  place: UrlTemplate,
  owners: JsonObject[],
): Declared[] {
  const inUrl = placeholders(place);
  const fixed = new URLSearchParams(place.query);
  const declared = new Map<string, Declared>();
  const implied = inUrl.map((name) => ({ name, in: 'path', schema: { type: 'string' } }));
  for (const entry of [...implied, ...owners.flatMap(({ parameters }) => listOf(parameters))]) {
    const parameter = description.resolve(entry);
    const name = asText(parameter.name);
    const where = PLACES.find((each) => each === parameter.in);
    if (!where || parameter.name === undefined) throw new Error(`The parameter ${name} needs a name and an "in".`);
    if (where === 'header' && !headerName.safeParse(name).success) throw new Error(`"${name}" is not a header name.`);
    const isGiven = { path: !inUrl.includes(name), query: fixed.has(name), header: isReserved(name), cookie: false };
    const key = `${where} ${where === 'header' ? name.toLowerCase() : name}`;
    if (!isGiven[where]) declared.set(key, { ...parameter, name, in: where });
  }
  return [...declared.values()];
}

/** One flat set of arguments for an operation's parameters and body. */
export function toolInput(
  source: OpenApiSource,
  place: UrlTemplate,
  item: JsonObject,
  spec: JsonObject,
): Pick<HttpOperation, 'parameters' | 'body' | 'rest'> & { inputSchema: JsonObject } {
  const { description, schemas } = source;
  const inBody = bodyArguments(description, schemas, spec.requestBody);
  const members = inBody?.properties ?? new Map<string, unknown>();
  const properties = new Map<string, unknown>();
  const required: string[] = [];
  const declared = parametersOf(source, place, [item, spec]);
  const names = new Set([...members.keys(), ...declared.map(({ name }) => name)]);

  const parameters = declared.map((parameter): Parameter => {
    const { name, in: where, description: note } = parameter;
    const clashes = members.has(name) || declared.some((other) => other !== parameter && other.name === name);
    const argument = clashes ? unusedName(`${where}_${name}`, names) : name;
    const [contentType, media] = Object.entries(objectOf(parameter.content))[0] ?? [];
    const schema = objectOf(schemas.convert(description.resolve(parameter.schema ?? objectOf(media).schema)));
    properties.set(argument, typeof note === 'string' ? { ...schema, description: note } : schema);
    if (where === 'path' || parameter.required === true) required.push(argument);
    return { argument, name, in: where, ...styleOf(parameter), contentType };
  });

  const needed = inBody?.required ?? [];
  if (inBody?.body.required) required.push(...needed);
  const { schema } = schemas.bundle({
    type: 'object',
    properties: Object.fromEntries([...properties, ...members]),
    ...(required.length > 0 && { required }),
    // A body that may be left out still needs its required members once it has any.
    ...(!inBody?.body.required &&
      needed.length > 0 && {
        dependentRequired: Object.fromEntries([...members.keys()].map((name) => [name, needed])),
      }),
    additionalProperties: inBody?.others ?? false,
  });
  return {
    inputSchema: schema,
    parameters,
    body: inBody?.body,
    rest: inBody && !inBody.body.argument ? 'body' : undefined,
  };
}
