import { parseExactly } from '../../../src/lib/exact-numbers.ts';
import { isObject, type JsonObject } from '../../../src/lib/json.ts';
import { Refusal } from '../../../src/lib/refusal.ts';
import type { FieldError } from '../../../src/lib/refusal.ts';
import { asText } from '../lib/format.ts';
import { t } from '../lib/text.ts';

const MAX_GROUP_DEPTH = 3;

/** One input, or a group of them. A value that fits no simpler input is typed as JSON. */
export interface Field {
  name: string;
  /** A dotted path, in the form that a refusal's `errors` use. */
  path: string;
  required: boolean;
  schema: JsonObject;
  kind: 'text' | 'number' | 'choice' | 'group' | 'json';
  choices: unknown[];
  fields: Field[];
}

/** What has been typed, by path. A choice is kept as its JSON. */
export type Entries = ReadonlyMap<string, string>;

/** Follows a local `$ref`, and unwraps the `anyOf` with null that Pydantic puts around an optional field. */
function resolveSchema(given: unknown, root: JsonObject, hops = 0): JsonObject {
  if (!isObject(given)) return {};
  const { $ref, anyOf, ...rest } = given;
  const options = Array.isArray(anyOf) ? anyOf.filter((option) => !isObject(option) || option.type !== 'null') : [];
  const segments = typeof $ref === 'string' && $ref.startsWith('#/') ? $ref.split('/').slice(1) : undefined;
  const inner: unknown =
    segments?.reduce<unknown>((node, segment) => (isObject(node) ? node[segment] : undefined), root) ??
    (options.length === 1 ? options[0] : undefined);
  return inner && hops < 8 ? { ...resolveSchema(inner, root, hops + 1), ...rest } : given;
}

export function typeOf({ type }: JsonObject): string {
  return [type ?? []]
    .flat()
    .filter((name) => name !== 'null')
    .map(asText)
    .join(' | ');
}

function choicesOf(schema: JsonObject, type: string): unknown[] {
  if (Array.isArray(schema.enum)) return schema.enum;
  if ('const' in schema) return [schema.const];
  return type === 'boolean' ? [true, false] : [];
}

function kindOf(type: string, choices: unknown[], fields: Field[]): Field['kind'] {
  if (choices.length > 0) return 'choice';
  if (fields.length > 0) return 'group';
  if (type === 'string') return 'text';
  return type === 'number' || type === 'integer' ? 'number' : 'json';
}

export function fieldsOf(given: JsonObject, root = given, parents: string[] = []): Field[] {
  const { properties, required } = resolveSchema(given, root);
  const needed = Array.isArray(required) ? required.map(String) : [];
  const known = new Map(Object.entries(isObject(properties) ? properties : {}));
  return [...new Set([...known.keys(), ...needed])].map((name) => {
    const schema = resolveSchema(known.get(name) ?? { type: 'string' }, root);
    const type = typeOf(schema);
    const segments = [...parents, name];
    const choices = choicesOf(schema, type);
    const fields = segments.length < MAX_GROUP_DEPTH ? fieldsOf(schema, root, segments) : [];
    const kind = kindOf(type, choices, fields);
    return { name, path: segments.join('.'), required: needed.includes(name), schema, kind, choices, fields };
  });
}

/** Builds the object from what was typed. A blank field is left out, and no default is filled in. */
export function valueOf(fields: Field[], entries: Entries, errors: FieldError[]): JsonObject {
  const members = fields.flatMap(({ name, path, kind, required, fields }): [string, unknown][] => {
    if (kind === 'group') {
      const group = valueOf(fields, entries, errors);
      return required || Object.keys(group).length > 0 ? [[name, group]] : [];
    }
    const text = entries.get(path);
    if (!text) return [];
    try {
      return [[name, kind === 'text' ? text : parseExactly(text)]];
    } catch (error) {
      const unreadable = kind === 'number' ? 'This is not a number.' : 'This is not valid JSON.';
      errors.push({ path, message: error instanceof Refusal ? error.message : t(unreadable) });
      return [];
    }
  });
  return Object.fromEntries(members);
}
