import { isObject, type JsonObject } from '../json.ts';
import type { FieldError } from '../refusal.ts';
import { unknownProperty } from './messages.ts';
import { referencedIn } from './references.ts';
import { renamePath, SafeNames } from './safe-names.ts';

/** Every schema that may describe a value or, if that is a list, its items. */
function shapesOf(root: JsonObject, schemas: unknown[]): JsonObject[] {
  const shapes = new Set(schemas.filter(isObject));
  for (const { $ref, allOf, anyOf, oneOf, items, prefixItems } of shapes) {
    const target = referencedIn(root, $ref);
    for (const shape of [target, allOf, anyOf, oneOf, items, prefixItems].flat().filter(isObject)) shapes.add(shape);
  }
  return [...shapes];
}

function propertiesOf(root: JsonObject, schemas: unknown[]): [string, unknown][] {
  return shapesOf(root, schemas).flatMap(({ properties }) => (isObject(properties) ? Object.entries(properties) : []));
}

/** The names of a tool's top-level arguments. */
export function argumentNames(schema: JsonObject): string[] {
  return [...new Set(propertiesOf(schema, [schema]).map(([name]) => name))];
}

/** The dotted names of the arguments, at most `depth` levels down, that have one of these formats or list such values. */
export function argumentsWithFormat(root: JsonObject, formats: string[], schema: unknown = root, depth = 3): string[] {
  if (depth === 0) return [];
  const names = propertiesOf(root, [schema]).flatMap(([name, inner]) =>
    shapesOf(root, [inner]).some(({ format }) => formats.includes(format as string))
      ? name
      : argumentsWithFormat(root, formats, inner, depth - 1).map((below) => `${name}.${below}`),
  );
  return [...new Set(names)];
}

/**
 * The members of `value` that neither the contract nor `before` has. An object is exempt if its schema lists no
 * properties, or says that it takes others.
 */
export function undeclaredAdditions(root: JsonObject, before: JsonObject, value: JsonObject): FieldError[] {
  const find = (schemas: unknown[], old: unknown, now: unknown, prefix: string): FieldError[] => {
    if (Array.isArray(now))
      return now.flatMap((item, index) => find(schemas, Array.isArray(old) && old[index], item, `${prefix}${index}.`));
    const declared = isObject(now) ? propertiesOf(root, schemas) : [];
    if (declared.length === 0) return [];
    const takesOthers = shapesOf(root, schemas).some(
      (shape) => shape.additionalProperties || shape.unevaluatedProperties || shape.patternProperties,
    );
    return Object.entries(now as JsonObject).flatMap(([name, member]) => {
      const had = isObject(old) && Object.hasOwn(old, name);
      const inner = declared.filter(([each]) => each === name).map(([, schema]) => schema);
      if (inner.length > 0 || had || takesOthers) return find(inner, had && old[name], member, `${prefix}${name}.`);
      return { path: prefix + name, message: unknownProperty(name, { properties: Object.fromEntries(declared) }) };
    });
  };
  return find([root], before, value, '');
}

export interface Argument {
  /** The names that lead to it. */
  route: string[];
  /** What the contract says that the tool uses when it is left out. */
  fallback: unknown;
}

/** The arguments in a contract that a dotted name, in either spelling, stands for. A dot may also be part of a name. */
export function findArguments(root: JsonObject, dotted: string): Argument[] {
  return findAmong(root, renamePath(dotted, new SafeNames(argumentNames(root)).own), [root]);
}

function findAmong(root: JsonObject, dotted: string, schemas: unknown[]): Argument[] {
  const found = propertiesOf(root, schemas).flatMap(([name, schema]): Argument[] => {
    if (name === dotted) return [{ route: [name], fallback: isObject(schema) ? schema.default : undefined }];
    if (!dotted.startsWith(`${name}.`)) return [];
    const inner = findAmong(root, dotted.slice(name.length + 1), [schema]);
    return inner.map(({ route, fallback }) => ({ route: [name, ...route], fallback }));
  });
  return [...new Map(found.map((argument) => [JSON.stringify(argument.route), argument])).values()];
}

const foldCase = (name: string): string => name.toUpperCase().toLowerCase();

/**
 * Every value at the end of a route, through lists, with its dotted path. One that is absent, null or an empty list
 * comes as `undefined`. Names in another case count too, since Go and .NET servers take `Path` for `path`.
 */
export function* valuesAt(value: unknown, route: string[], at: (string | number)[] = []): Generator<[string, unknown]> {
  const [name, ...rest] = route;
  if (Array.isArray(value) && value.length > 0) {
    for (const [index, item] of value.entries()) yield* valuesAt(item, route, [...at, index]);
  } else if (value === undefined || value === null || Array.isArray(value)) {
    yield [[...at, ...route].join('.'), undefined];
  } else if (name === undefined) {
    yield [at.join('.'), value];
  } else if (!isObject(value)) {
    // It may be JSON in a string, which the server would unpack and the guard has not seen.
    yield [[...at, ...route].join('.'), false];
  } else {
    const folded = foldCase(name);
    for (const key of new Set([name, ...Object.keys(value).filter((other) => foldCase(other) === folded)]))
      yield* valuesAt(Object.hasOwn(value, key) ? value[key] : undefined, rest, [...at, key]);
  }
}
