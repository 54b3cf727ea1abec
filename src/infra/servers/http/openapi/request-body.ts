import { asText } from '../../../../lib/coerce.ts';
import { isObject, type JsonObject } from '../../../../lib/json.ts';
import { BYTES_SCHEMA, FILE_SCHEMA } from '../body.ts';
import { type Body, mediaKind, type Style } from '../operation.ts';
import { type Description, listOf, objectOf } from './document.ts';
import type { Schemas } from './schemas.ts';

const PREFERRED = ['json', 'form', 'multipart', 'text', 'binary'];
/** Keywords about an object as a whole, which would come to cover the parameters if its members stood beside them. */
const WHOLE_OBJECT =
  /^(anyOf|oneOf|not|if|enum|const|m..Properties|patternProperties|propertyNames|dependent.*|unevaluatedProperties)$/;

/** A request body as arguments: the members of a plain object, or else one argument named `body`. */
export interface BodyArguments {
  body: Body;
  properties: Map<string, unknown>;
  required: string[];
  /** The schema of members that the description does not name. */
  others: unknown;
}

export function styleOf({ style, explode }: JsonObject): Style {
  return {
    style: typeof style === 'string' ? style : undefined,
    explode: typeof explode === 'boolean' ? explode : undefined,
  };
}

function partsOf(description: Description, source: unknown, depth = 0): JsonObject[] {
  const schema = description.resolve(source);
  if (depth > 32) throw new Error('An allOf contains itself.');
  return [schema, ...listOf(schema.allOf).flatMap((part) => partsOf(description, part, depth + 1))];
}

function fileSchema(description: Description, source: unknown, inList = false): JsonObject | undefined {
  const {
    format,
    contentMediaType,
    contentEncoding,
    type,
    items,
    anyOf,
    description: text,
  } = description.resolve(source);
  const note = text === undefined ? {} : { description: text };
  if (format === 'binary' || type === 'file' || (contentMediaType && !contentEncoding))
    return { ...FILE_SCHEMA, ...note };
  if (inList) return undefined;
  if (type === 'array') return fileSchema(description, items, true) && { type, items: FILE_SCHEMA, ...note };
  return listOf(anyOf)
    .map((each) => fileSchema(description, each, true))
    .find(Boolean);
}

export function bodyArguments(description: Description, schemas: Schemas, source: unknown): BodyArguments | undefined {
  const requestBody = description.resolve(source);
  const content = objectOf(requestBody.content);
  const rank = (type: string): number =>
    PREFERRED.indexOf(mediaKind(type)) + (type.startsWith('application/json') ? 0 : 0.5);
  const [declared] = Object.keys(content).sort((a, b) => rank(a) - rank(b));
  if (declared === undefined) return undefined;
  const { schema, encoding } = objectOf(content[declared]);
  const parts = partsOf(description, schema);
  const isBytes = parts.every(({ type = 'string', properties }) => type === 'string' && !properties);
  const isJson = declared.includes('*') && (mediaKind(declared) === 'json' || !isBytes);
  const contentType = isJson ? 'application/json' : declared;
  const kind = mediaKind(contentType);

  const fields: Body['fields'] = new Map();
  const properties = new Map<string, unknown>();
  const hidden = new Set<string>();
  for (const [name, property] of parts.flatMap((part) => Object.entries(objectOf(part.properties)))) {
    if (schemas.hides(property)) hidden.add(name);
    const file = kind === 'multipart' ? fileSchema(description, property) : undefined;
    const converted = file ?? schemas.convert(property);
    properties.set(name, properties.has(name) ? { allOf: [properties.get(name), converted] } : converted);
    const field = objectOf(objectOf(encoding)[name]);
    const type = typeof field.contentType === 'string' ? field.contentType : undefined;
    fields.set(name, { ...styleOf(field), contentType: type, file: file !== undefined });
  }
  for (const name of hidden) properties.delete(name);

  const body: Body = { contentType, required: requestBody.required === true, fields };
  const hasMembers = kind !== 'text' && kind !== 'binary';
  const isPlain = (part: JsonObject): boolean =>
    [part.type ?? 'object'].flat().includes('object') && !Object.keys(part).some((key) => WHOLE_OBJECT.test(key));
  if (hasMembers && properties.size > 0 && parts.every(isPlain)) {
    const required = new Set(
      parts.flatMap((part) => listOf(part.required).map(asText)).filter((name) => !hidden.has(name)),
    );
    for (const name of required) if (!properties.has(name)) properties.set(name, {});
    const others = parts.map((part) => part.additionalProperties).find((each) => each === true || isObject(each));
    return { body, properties, required: [...required], others: others !== undefined && schemas.convert(others) };
  }

  const asPlainText = isBytes ? { ...objectOf(schemas.convert(schema)), type: 'string' } : { type: 'string' };
  const whole: JsonObject = hasMembers
    ? objectOf(schemas.convert(schema))
    : kind === 'text'
      ? asPlainText
      : BYTES_SCHEMA;
  const note = requestBody.description ?? (hasMembers ? whole.description : `The content, as ${contentType}.`);
  return {
    body: { ...body, argument: 'body' },
    properties: new Map([['body', { ...whole, ...(typeof note === 'string' && { description: note }) }]]),
    required: body.required ? ['body'] : [],
    others: false,
  };
}
