import { equal, type CelKind, kindOf } from '../../lib/cel/values.ts';
import { asText } from '../../lib/coerce.ts';
import type { JsonObject } from '../../lib/json.ts';
import { flatten, type Part } from '../../lib/schema/flatten.ts';

/**
 * One alternative of a shape. A member that is absent is not known. Schemas may be recursive, so nested shapes are
 * lazy.
 */
export interface Form {
  kinds?: CelKind[];
  values?: unknown[];
  /** Text that starts with this. */
  prefix?: string;
  fields?: Map<string, () => Shape>;
  required?: string[];
  /** The shape of any field that `fields` does not name. */
  rest?: () => Shape;
  item?: () => Shape;
}

/** The static type of a value: a union of the forms that it may take. */
export type Shape = Form[];

export const ANY: Shape = [{}];

const MAX_FORMS = 256;
const KINDS: Record<string, CelKind> = { object: 'map', array: 'list', boolean: 'bool', integer: 'number' };

export function ofKind(...kinds: CelKind[]): Shape {
  return [{ kinds }];
}

export function oneOf(values: unknown[]): Shape {
  return [{ kinds: [...new Set(values.map(kindOf))], values }];
}

export function mapOf(fields: Record<string, Shape | (() => Shape)>): Shape {
  const lazy = Object.entries(fields).map(
    ([name, shape]) => [name, Array.isArray(shape) ? () => shape : shape] as const,
  );
  return [{ kinds: ['map'], fields: new Map(lazy) }];
}

export function listOf(item: Shape): Shape {
  return [{ kinds: ['list'], item: () => item }];
}

function mayBe(kind: CelKind): (form: Form) => boolean {
  return ({ kinds }) => kinds?.includes(kind) ?? true;
}

/** The kinds other than null, or nothing if the value may be of any. */
export function kindsOf(shape: Shape): CelKind[] | undefined {
  if (shape.some(({ kinds }) => !kinds)) return;
  return [...new Set(shape.flatMap(({ kinds = [] }) => kinds))].filter((kind) => kind !== 'null');
}

export function admits(shape: Shape, value: unknown): boolean {
  return shape
    .filter(mayBe(kindOf(value)))
    .some(
      ({ values, prefix = '' }) => values?.some((known) => equal(known, value)) ?? asText(value).startsWith(prefix),
    );
}

export function fieldNames(shape: Shape): string[] {
  return [...new Set(shape.flatMap(({ fields }) => [...(fields?.keys() ?? [])]))];
}

/** Empty if no form has the field. With no name: any of its fields. */
export function fieldOf(shape: Shape, name?: string): Shape {
  return shape.filter(mayBe('map')).flatMap(({ fields, rest }) => {
    if (name === undefined) return fields?.size || !rest ? ANY : rest();
    return (fields?.get(name) ?? rest)?.() ?? (fields ? [] : ANY);
  });
}

export function itemOf(shape: Shape): Shape {
  return shape.filter(mayBe('list')).flatMap(({ item }) => item?.() ?? ANY);
}

/** The intersection of two shapes. */
function both(left: Shape, right: Shape): Shape {
  if (left.length * right.length > MAX_FORMS) return ANY;
  const join = (a?: () => Shape, b?: () => Shape) => (a && b ? () => both(a(), b()) : (a ?? b));
  return left.flatMap((a) =>
    right.map((b) => ({
      kinds: a.kinds ?? b.kinds,
      values: a.values ?? b.values,
      fields:
        (a.fields ?? b.fields) &&
        new Map(
          fieldNames([a, b]).map((name) => [name, join(a.fields?.get(name), b.fields?.get(name)) ?? (() => ANY)]),
        ),
      required: [...(a.required ?? []), ...(b.required ?? [])],
      rest: a.rest ?? b.rest,
      item: join(a.item, b.item),
    })),
  );
}

/** A schema that names fields is taken to name them all, unless it says that there may be others. */
export function shapeOfSchema(schema: JsonObject | undefined): Shape {
  if (!schema) return ANY;
  const parts = flatten(schema);
  const known = new Map<Part | undefined, Shape>([[undefined, ANY]]);
  const convert = (part: Part | undefined): Shape => {
    if (!known.has(part)) known.set(part, formsOf(part as Part));
    return known.get(part) as Shape;
  };
  const formsOf = (part: Part): Shape => {
    const { properties, patternProperties, prefixItems } = part;
    const required = (part.required ?? []) as string[];
    const values = 'const' in part ? [part.const] : (part.enum as unknown[] | undefined);
    const others = part.additionalProperties as Part | false | undefined;
    const names = [...required, ...Object.keys(properties ?? {})];
    const own: Form = {
      kinds: part.types?.map((type) => KINDS[type] ?? (type as CelKind)) ?? values?.map(kindOf),
      values,
      fields:
        properties || names.length > 0 || others === false
          ? new Map(names.map((name) => [name, () => convert(properties?.[name])]))
          : undefined,
      required,
      rest: patternProperties ? () => ANY : others ? () => convert(others) : undefined,
      item: part.items && !prefixItems ? () => convert(part.items as Part) : undefined,
    };
    const always = [...(part.parts ?? []).map((index) => parts[index]), ...(part.allOf ?? [])].map(convert);
    const choices = [part.anyOf, part.oneOf].map(
      (trials) => trials?.flatMap(({ trial }) => convert(parts[trial])) ?? ANY,
    );
    const sometimes = [part.then, part.else, ...Object.values(part.dependentSchemas ?? {})].flatMap((branch) =>
      branch ? convert(branch) : [],
    );
    return [...always, ...choices, [...ANY, ...sometimes]].reduce(both, [own]);
  };
  return convert(parts[0]);
}
