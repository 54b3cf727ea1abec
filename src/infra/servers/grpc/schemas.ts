import protobuf from 'protobufjs';
import type { JsonObject } from '../../../lib/json.ts';
import { typeName } from './proto.ts';

type Side = 'input' | 'output';

/** The types that ProtoJSON writes in a form of their own. */
const WELL_KNOWN: Record<string, JsonObject> = {
  'google.protobuf.Timestamp': { type: 'string', format: 'date-time' },
  'google.protobuf.Duration': { type: 'string', description: 'Seconds, such as "1.5s".' },
  'google.protobuf.FieldMask': { type: 'string', description: 'Field paths in camelCase, parted by commas.' },
  'google.protobuf.Struct': { type: 'object' },
  'google.protobuf.ListValue': { type: 'array' },
  'google.protobuf.Value': {},
  'google.protobuf.NullValue': { type: 'null' },
  'google.protobuf.Any': { type: 'object', properties: { '@type': { type: 'string' } } },
};
const WRAPPER = /^google\.protobuf\.(Double|Float|U?Int(32|64)|Bool|String|Bytes)Value$/;

function scalarSchema(type: string, side: Side): JsonObject {
  const unsigned = /^(uint|fixed)/.test(type);
  if (type === 'string') return { type };
  if (type === 'bool') return { type: 'boolean' };
  if (type === 'bytes') return { type: 'string', contentEncoding: 'base64' };
  // NaN and the infinities come as text.
  if (type === 'float' || type === 'double') return { type: side === 'input' ? 'number' : ['number', 'string'] };
  if (type.endsWith('32')) {
    return { type: 'integer', minimum: unsigned ? 0 : -(2 ** 31), maximum: 2 ** (unsigned ? 32 : 31) - 1 };
  }
  const pattern = unsigned ? '^[0-9]+$' : '^-?[0-9]+$';
  return side === 'input'
    ? { type: ['integer', 'string'], pattern, ...(unsigned && { minimum: 0 }) }
    : { type: 'string' };
}

/** Whether a message is written as something other than an object of its fields. */
export function hasOwnForm(type: protobuf.Type): boolean {
  return typeName(type) in WELL_KNOWN || WRAPPER.test(typeName(type));
}

/** The JSON Schema of a message in ProtoJSON, with field names as the `.proto` has them. */
export function messageSchema(message: protobuf.Type, side: Side): JsonObject {
  const used = new Set<protobuf.Type>();

  function typeSchema(type: protobuf.Type | protobuf.Enum): JsonObject {
    const name = typeName(type);
    if (WELL_KNOWN[name]) return WELL_KNOWN[name];
    if (type instanceof protobuf.Enum) {
      const names = { type: 'string', enum: Object.keys(type.values) };
      // A value newer than the .proto comes as its number.
      return side === 'input' ? names : { anyOf: [names, { type: 'integer' }] };
    }
    if (WRAPPER.test(name)) return scalarSchema(type.fieldsArray[0]?.type ?? '', side);
    used.add(type);
    return { $ref: `#/$defs/${name}` };
  }

  function fieldSchema(field: protobuf.Field): JsonObject {
    const value = field.resolvedType ? typeSchema(field.resolvedType) : scalarSchema(field.type, side);
    const list = field.repeated ? { type: 'array', items: value } : value;
    const schema: JsonObject = field.map ? { type: 'object', additionalProperties: value } : list;
    const rivals = field.partOf?.oneof.filter((name) => name !== field.name) ?? [];
    const notes = [field.comment, schema.description, rivals.length > 0 && `Not together with ${rivals.join(', ')}.`];
    const description = notes.filter(Boolean).join(' ');
    return description ? { ...schema, description } : schema;
  }

  function objectSchema(type: protobuf.Type): JsonObject {
    const fields = type.fieldsArray.filter((field) => !field.declaringField);
    const properties = Object.fromEntries(fields.map((field) => [field.name, fieldSchema(field)]));
    if (side === 'output') return { type: 'object', properties };
    const required = fields.filter((field) => field.required).map(({ name }) => name);
    const exclusions = type.oneofsArray.flatMap(({ oneof }) =>
      oneof.slice(1).map((name, index): [string, JsonObject] => {
        const earlier = oneof.slice(0, index + 1).map((other): [string, boolean] => [other, false]);
        return [name, { properties: Object.fromEntries(earlier) }];
      }),
    );
    return {
      type: 'object',
      properties,
      ...(required.length > 0 && { required }),
      ...(exclusions.length > 0 && { dependentSchemas: Object.fromEntries(exclusions) }),
      additionalProperties: false,
    };
  }

  const schema = hasOwnForm(message) ? typeSchema(message) : objectSchema(message);
  const $defs: JsonObject = {};
  for (const type of used) $defs[typeName(type)] = objectSchema(type);
  return used.size > 0 ? { ...schema, $defs } : schema;
}
