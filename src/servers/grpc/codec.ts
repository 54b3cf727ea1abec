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
import type { JsonObject } from '../../json.ts';
import { declarationsIn, typeName } from './proto.ts';

type FieldDescriptor = MessageInitShape<typeof FieldDescriptorProtoSchema> & { $typeName?: undefined };
type MessageDescriptor = MessageInitShape<typeof DescriptorProtoSchema>;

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

function describeMessage(type: protobuf.Type): MessageDescriptor {
  const nestedType: MessageDescriptor[] = [];
  const fields = type.fieldsArray.filter((each) => !each.declaringField) as Field[];
  const field = fields.map((each): FieldDescriptor => {
    const { name, id: number, partOf } = each;
    const value = typed(each.type, each.resolvedType);
    if (each instanceof protobuf.MapField) {
      const entry = [
        { name: 'key', number: 1, ...typed(each.keyType) },
        { name: 'value', number: 2, ...value },
      ];
      nestedType.push({ name: `${name}-entry`, field: entry, options: { mapEntry: true } });
      return {
        name,
        number,
        label: Label.REPEATED,
        type: FieldType.MESSAGE,
        typeName: `${type.fullName}.${name}-entry`,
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
  return { name: typeName(type), field: named, nestedType, oneofDecl: type.oneofsArray.map(({ name }) => ({ name })) };
}

/**
 * Converts between JSON and the wire by the standard ProtoJSON rules. protobufjs reads `.proto` files but converts
 * loosely, and protobuf-es is strict but needs descriptors, so this hands it every type as one descriptor.
 */
export function createCodec(root: protobuf.Root): Codec {
  const declared = declarationsIn(root);
  const file = {
    name: 'all.proto',
    syntax: 'editions',
    edition: Edition.EDITION_2023,
    messageType: declared.filter((each) => each instanceof protobuf.Type).map(describeMessage),
    enumType: declared
      .filter((each) => each instanceof protobuf.Enum)
      .map((each) => ({
        name: typeName(each),
        value: Object.entries(each.values).map(([name, number]) => ({ name, number })),
      })),
  };
  const registry = createFileRegistry(create(FileDescriptorSetSchema, { file: [file] }));
  const digits = (_key: string, value: unknown): unknown => (typeof value === 'bigint' ? String(value) : value);
  return {
    encode(type, value) {
      const schema = registry.getMessage(typeName(type))!;
      return Buffer.from(toBinary(schema, fromJsonString(schema, JSON.stringify(value, digits), { registry })));
    },
    decode(type, bytes) {
      const schema = registry.getMessage(typeName(type))!;
      return toJson(schema, fromBinary(schema, bytes), { registry, alwaysEmitImplicit: true });
    },
  };
}
