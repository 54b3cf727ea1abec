import { type DescField, type DescMessage, fromBinary, type Registry, ScalarType } from '@bufbuild/protobuf';
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import { AnySchema } from '@bufbuild/protobuf/wkt';
import { MAX_RESULT_VALUES, TooManyValues } from '../../../lib/json.ts';

const FIXED_BYTES: Partial<Record<ScalarType, number>> = {
  [ScalarType.FLOAT]: 4,
  [ScalarType.FIXED32]: 4,
  [ScalarType.SFIXED32]: 4,
  [ScalarType.DOUBLE]: 8,
  [ScalarType.FIXED64]: 8,
  [ScalarType.SFIXED64]: 8,
};

/** The items in one length-delimited field that is not a message. More than one is a packed list. */
function itemsIn({ fieldKind, scalar }: DescField, bytes: Uint8Array): number {
  if (fieldKind !== 'list' || scalar === ScalarType.STRING || scalar === ScalarType.BYTES) return 1;
  const size = scalar && FIXED_BYTES[scalar];
  return size ? bytes.length / size : bytes.reduce((ends, byte) => ends + Number(byte < 0x80), 0);
}

/** Throws `TooManyValues` for a message that would have too many as JSON, without decoding it. */
export function requireFewFields(registry: Registry, schema: DescMessage, message: Uint8Array): void {
  let count = 0;
  const add = (values: number): void => {
    if ((count += values) > MAX_RESULT_VALUES) throw new TooManyValues(MAX_RESULT_VALUES);
  };
  const walk = (bytes: Uint8Array, visit: (number: number, content: Uint8Array) => void): void => {
    for (const reader = new BinaryReader(bytes); reader.pos < reader.len;) {
      const [number, wireType] = reader.tag();
      add(1);
      if (wireType === WireType.LengthDelimited) visit(number, reader.bytes());
      else if (wireType !== WireType.StartGroup && wireType !== WireType.EndGroup) reader.skip(wireType);
    }
  };
  const countMessage = (type: DescMessage | undefined, bytes: Uint8Array): void => {
    if (!type) return;
    // Each field is written out with its name, even if it was not sent. The well-known types have short forms.
    if (!type.typeName.startsWith('google.protobuf.')) add(type.fields.length);
    walk(bytes, (number, content) => {
      const field = type.fields.find((each) => each.number === number);
      if (field?.fieldKind === 'map') walk(content, (part, value) => part === 2 && countMessage(field.message, value));
      else if (field?.message) countMessage(field.message, content);
      else if (field) add(itemsIn(field, content) - 1);
    });
    if (type.typeName !== AnySchema.typeName) return;
    const { typeUrl, value } = fromBinary(AnySchema, bytes);
    countMessage(registry.getMessage(typeUrl.slice(typeUrl.lastIndexOf('/') + 1)), value);
  };
  countMessage(schema, message);
}
