import { parseExactly } from '../../../src/lib/exact-numbers.ts';
import { isObject, type JsonObject } from '../../../src/lib/json.ts';
import { Refusal } from '../../../src/lib/refusal.ts';
import type { FieldError } from '../../../src/lib/refusal.ts';
import { asText } from '../lib/format.ts';
import { t } from '../lib/text.ts';

const DEEPEST_GROUP = 3;

/** One input, or a group of them. What no simpler input fits is typed as JSON. */
export interface Field {
  name: string;
  /** Dotted, as a refusal names it. */
  path: string;
  required: boolean;
  schema: JsonObject;
  kind: 'text' | 'number' | 'choice' | 'group' | 'json';
  choices: unknown[];
  fields: Field[];
}

/** What has been typed, by path. A choice is kept as its JSON. */
export type Entries = ReadonlyMap<string, string>;

/** Follows a local reference, and looks through the "or null" in which Pydantic wraps an optional field. */
function plainOf(given: unknown, root: JsonObject, hops = 0): JsonObject {
  if (!isObject(given)) return {};
  const { $ref, anyOf, ...rest } = given;
  const options = Array.isArray(anyOf) ? anyOf.filter((option) => !isObject(option) || option.type !== 'null') : [];
  const steps = typeof $ref === 'string' && $ref.startsWith('#/') ? $ref.split('/').slice(1) : undefined;
  const inner: unknown =
    steps?.reduce<unknown>((node, step) => (isObject(node) ? node[step] : undefined), root) ??
    (options.length === 1 ? options[0] : undefined);
  return inner && hops < 8 ? { ...plainOf(inner, root, hops + 1), ...rest } : given;
}

export function typeOf({ type }: JsonObject): string {
  return [type ?? []]
    .flat()
    .filter((name) => name !== 'null')
    .map(asText)
    .join(' | ');
}

export function fieldsOf(given: JsonObject, root = given, parents: string[] = []): Field[] {
  const { properties, required } = plainOf(given, root);
  const needed = Array.isArray(required) ? required.map(String) : [];
  const known = new Map(Object.entries(isObject(properties) ? properties : {}));
  return [...new Set([...known.keys(), ...needed])].map((name) => {
    const schema = plainOf(known.get(name) ?? { type: 'string' }, root);
    const type = typeOf(schema);
    const steps = [...parents, name];
    const listed = 'const' in schema ? [schema.const] : type === 'boolean' ? [true, false] : [];
    const choices: unknown[] = Array.isArray(schema.enum) ? schema.enum : listed;
    const fields = steps.length < DEEPEST_GROUP ? fieldsOf(schema, root, steps) : [];
    const simple = type === 'string' ? 'text' : type === 'number' || type === 'integer' ? 'number' : 'json';
    const kind = choices.length > 0 ? 'choice' : fields.length > 0 ? 'group' : simple;
    return { name, path: steps.join('.'), required: needed.includes(name), schema, kind, choices, fields };
  });
}

/** The object that the entries spell. A field that was left blank is left out, and nothing is filled in. */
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
