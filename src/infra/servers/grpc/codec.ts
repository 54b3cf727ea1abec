import {
  create,
  createFileRegistry,
  fromBinary,
  fromJsonString,
  type MessageInitShape,
  toBinary,
  toJson,
} from '@bufbuild/protobuf';
import {
  type DescriptorProtoSchema,
  Edition,
  FeatureSet_FieldPresence as Presence,
  FeatureSet_MessageEncoding as MessageEncoding,
  FeatureSet_RepeatedFieldEncoding as ListEncoding,
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as FieldType,
  type FieldDescriptorProtoSchema,
  FileDescriptorSetSchema,
} from '@bufbuild/protobuf/wkt';
import protobuf from 'protobufjs';
import type { JsonObject } from '../../../lib/json.ts';
import { requireFewFields } from './count-values.ts';
import { typeName } from './proto.ts';
import { requireExactNumbers } from './rounding.ts';

type FieldDescriptor = MessageInitShape<typeof FieldDescriptorProtoSchema> & { $typeName?: undefined };
type MessageDescriptor = MessageInitShape<typeof DescriptorProtoSchema> & { $typeName?: undefined };

export interface Codec {
  encode(type: protobuf.Type, value: JsonObject): Buffer;
  decode(type: protobuf.Type, bytes: Buffer): unknown;
}

/** Members that protobufjs has but does not declare. */
type Field = protobuf.Field & { hasPresence: unknown; delimited: boolean };

function typed(type: string, resolved?: protobuf.ReflectionObject | null): FieldDescriptor {
  if (!resolved) return { type: FieldType[type.toUpperCase() as keyof typeof FieldType] };
  return { type: resolved instanceof protobuf.Enum ? FieldType.ENUM : FieldType.MESSAGE, typeName: resolved.fullName };
}

/** A package is described as a message with no fields, which gives what it holds the same full names. */
function describeScope({ name, nestedArray }: protobuf.NamespaceBase): MessageDescriptor {
  const scopes = nestedArray.filter((each) => each instanceof protobuf.Namespace);
  return {
    name,
    nestedType: scopes.map((each) => (each instanceof protobuf.Type ? describeMessage(each) : describeScope(each))),
    enumType: nestedArray
      .filter((each) => each instanceof protobuf.Enum)
      .map(({ name, values }) => ({ name, value: Object.entries(values).map(([name, number]) => ({ name, number })) })),
  };
}

function describeMessage(type: protobuf.Type): MessageDescriptor {
  const { nestedType = [], enumType } = describeScope(type);
  const fields = type.fieldsArray.filter((each) => !each.declaringField) as Field[];
  const field = fields.map((each): FieldDescriptor => {
    const { name, id: number, partOf } = each;
    const value = typed(each.type, each.resolvedType);
    if (each instanceof protobuf.MapField) {
      const entry = [
        { name: 'key', number: 1, ...typed(each.keyType) },
        { name: 'value', number: 2, ...value },
      ];
      const entryName = `_${name}_entry`;
      nestedType.push({ name: entryName, field: entry, options: { mapEntry: true } });
      return {
        name,
        number,
        label: Label.REPEATED,
        type: FieldType.MESSAGE,
        typeName: `${type.fullName}.${entryName}`,
      };
    }
    const features = {
      fieldPresence: each.hasPresence ? Presence.EXPLICIT : Presence.IMPLICIT,
      repeatedFieldEncoding: each.packed ? ListEncoding.PACKED : ListEncoding.EXPANDED,
      messageEncoding: each.delimited ? MessageEncoding.DELIMITED : MessageEncoding.LENGTH_PREFIXED,
    };
    const label = each.repeated ? Label.REPEATED : Label.OPTIONAL;
    return {
      name,
      number,
      label,
      ...value,
      options: { features },
      ...(partOf && { oneofIndex: type.oneofsArray.indexOf(partOf) }),
    };
  });
  const named = field.map((each) => ({ ...each, jsonName: each.name }));
  const oneofDecl = type.oneofsArray.map(({ name }) => ({ name }));
  return { name: type.name, field: named, nestedType, enumType, oneofDecl };
}

/**
 * Converts between JSON and the wire by the standard ProtoJSON rules. protobufjs reads `.proto` files but converts
 * loosely, and protobuf-es is strict but needs descriptors, so this hands it every type as one descriptor.
 */
export function createCodec(root: protobuf.Root): Codec {
  const { nestedType: messageType, enumType } = describeScope(root);
  const file = { name: 'all.proto', syntax: 'editions', edition: Edition.EDITION_2023, messageType, enumType };
  const registry = createFileRegistry(create(FileDescriptorSetSchema, { file: [file] }));
  const digits = (_key: string, value: unknown): unknown => (typeof value === 'bigint' ? String(value) : value);
  const decode: Codec['decode'] = (type, bytes) => {
    const schema = registry.getMessage(typeName(type))!;
    return toJson(schema, fromBinary(schema, bytes), { registry, alwaysEmitImplicit: true });
  };
  return {
    encode(type, value) {
      const schema = registry.getMessage(typeName(type))!;
      const bytes = Buffer.from(toBinary(schema, fromJsonString(schema, JSON.stringify(value, digits), { registry })));
      requireExactNumbers(value, () => decode(type, bytes));
      return bytes;
    },
    decode(type, bytes) {
      requireFewFields(registry, registry.getMessage(typeName(type))!, bytes);
      return decode(type, bytes);
    },
  };
}
