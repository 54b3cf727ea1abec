import type { JsonObject } from '../json.ts';
import { Checker } from '../schema/checker.ts';
import { typeOf } from '../schema/exact.ts';
import { explain } from '../schema/explain.ts';
import { flatten, type Part, type Trial } from '../schema/flatten.ts';
import { messageFor } from '../schema/messages.ts';

/** Keywords that are met by going through a value's members, so that the whole need not be checked again. */
const STRUCTURAL = new Set([
  ...['types', 'parts', 'allOf', 'anyOf', 'required'],
  ...['properties', 'patternProperties', 'additionalProperties', 'items', 'prefixItems'],
]);
const NOTHING: Part = { enum: [] };

/** The shapes of one schema. Equal shapes are one object, so a recursive schema has only so many. */
export class OutputShapes {
  readonly checker: Checker;
  readonly root: OutputShape;
  /** Every key that the schema names, at any depth. */
  readonly names = new Set<string>();
  readonly #indexes: Map<Part, number>;
  readonly #made = new Map<string, OutputShape>();

  constructor(schema: JsonObject) {
    const parts = flatten(schema);
    JSON.stringify(parts, (key, held: unknown) => {
      if (key === 'properties') for (const name of Object.keys(held ?? {})) this.names.add(name);
      return typeof held === 'bigint' ? null : held;
    });
    this.checker = new Checker(parts);
    this.#indexes = new Map(parts.map((part, index) => [part, index]));
    this.root = this.of(parts.slice(0, 1));
  }

  indexOf(part: Part): number {
    if (!this.#indexes.has(part)) this.#indexes.set(part, this.checker.parts.push(part) - 1);
    return this.#indexes.get(part) as number;
  }

  partAt(index: number): Part {
    return this.checker.parts[index] as Part;
  }

  /** The shape of a value that must fit all of `given`. */
  of(given: Part[]): OutputShape {
    const parts = new Set(given);
    for (const part of parts)
      for (const next of [...(part.parts ?? []).map((index) => this.partAt(index)), ...(part.allOf ?? [])])
        parts.add(next);
    const key = [...parts].map((part) => this.indexOf(part)).join();
    if (!this.#made.has(key)) this.#made.set(key, new OutputShape(this, given, [...parts]));
    return this.#made.get(key) as OutputShape;
  }
}

/** What a schema asks of the value at one place, with references and `allOf` followed. */
export class OutputShape {
  readonly parts: Part[];
  readonly required: Set<string>;
  /** The keys that it names. */
  readonly keys: Set<string>;
  /** Whether it describes an object's values, if anything, rather than naming its keys. */
  readonly isMap: boolean;
  /** Whether a value with good members can still be wrong as a whole. */
  readonly checksWhole: boolean;
  /** Whether what it asks depends on the value: see `given`. */
  readonly isConditional: boolean;
  /** How many of an array's first items have a shape of their own. */
  readonly prefix: number;
  readonly #shapes: OutputShapes;
  readonly #tops: number[];
  readonly #patterns: string[];
  readonly #members = new Map<string | number, OutputShape>();
  #branches: OutputShape[] | undefined;
  #tags: [string, unknown][] | undefined;

  constructor(shapes: OutputShapes, given: Part[], parts: Part[]) {
    this.#shapes = shapes;
    this.parts = parts;
    this.#tops = given.map((part) => shapes.indexOf(part));
    this.#patterns = parts.flatMap((part) => Object.keys(part.patternProperties ?? {}));
    this.prefix = Math.max(0, ...parts.map((part) => part.prefixItems?.length ?? 0));
    const named = parts.flatMap((part) => Object.keys(part.properties ?? {}));
    this.required = new Set(parts.flatMap((part) => (part.required as string[] | undefined) ?? []));
    this.keys = new Set([...named, ...this.required]);
    this.isMap = named.length === 0;
    this.checksWhole = parts.some((part) => Object.keys(part).some((keyword) => !STRUCTURAL.has(keyword)));
    this.isConditional = parts.some((part) => part.if ?? part.dependentSchemas ?? part.dependentRequired);
  }

  /** The branches of its first union that has no branch chosen yet, each combined with the rest of this shape. */
  get branches(): OutputShape[] {
    const partsOf = (union?: Trial[]): Part[] => union?.map(({ trial }) => this.#shapes.partAt(trial)) ?? [];
    if (!this.#branches) {
      const unions = this.parts.flatMap((part) => [partsOf(part.anyOf), partsOf(part.oneOf)]);
      const open = unions.find((union) => union.length > 0 && !union.some((branch) => this.parts.includes(branch)));
      this.#branches = (open ?? []).map((branch) => this.#with([branch]));
    }
    return this.#branches;
  }

  /**
   * The shapes that are left once every union is expanded, or this one if it has none. At most `limit` are looked at.
   */
  forms(limit = 256): OutputShape[] {
    const all: OutputShape[] = [this];
    for (const shape of all) if (all.length < limit) all.push(...shape.branches);
    return all.filter(({ branches }) => branches.length === 0);
  }

  /** The only value that it allows, in a list, or else an empty list. */
  get constant(): unknown[] {
    const part = this.parts.find((each) => 'const' in each || (each.enum as unknown[] | undefined)?.length === 1);
    return part ? ((part.enum as unknown[] | undefined) ?? [part.const]) : [];
  }

  /** Its fields that allow one value only, by which the branches of a union are told apart. */
  get tags(): [key: string, value: unknown][] {
    const tagsOf = (key: string): [string, unknown][] => this.field(key)?.constant.map((value) => [key, value]) ?? [];
    return (this.#tags ??= [...this.keys].flatMap(tagsOf));
  }

  /** The type that it most likely wants. */
  get type(): string {
    const { types, enum: choices } = this.parts.find((part) => part.types ?? part.enum) ?? {};
    if (types) return types.find((type) => type !== 'null') ?? 'null';
    if (Array.isArray(choices)) return typeOf(choices[0] ?? null);
    if (this.keys.size > 0) return 'object';
    return this.says('items') ? 'array' : 'string';
  }

  says(keyword: string): boolean {
    return this.parts.some((part) => keyword in part);
  }

  allows(type: string): boolean {
    return this.parts.every(({ types }) => !types || types.includes(type));
  }

  /** With the `then`, `else` and dependent schemas that hold for this object. */
  given(object: JsonObject): OutputShape {
    const { checker } = this.#shapes;
    const added = this.parts.flatMap((part): (Part | undefined)[] => [
      part.if && (checker.fits(part.if.trial, object) ? part.then : part.else),
      ...Object.entries(part.dependentSchemas ?? {}).map(([key, more]) =>
        Object.hasOwn(object, key) ? more : undefined,
      ),
    ]);
    const fresh = added.filter((part): part is Part => !!part && !this.parts.includes(part));
    return fresh.length > 0 ? this.#with(fresh).given(object) : this;
  }

  /** The keys that this object must have. */
  requiredOf(has: (key: string) => boolean): Set<string> {
    if (!this.isConditional) return this.required;
    const lists = this.parts.flatMap((part) =>
      Object.entries((part.dependentRequired ?? {}) as Record<string, string[]>),
    );
    return new Set([...this.required, ...lists.flatMap(([key, others]) => (has(key) ? others : []))]);
  }

  /** The shape of a member, or nothing for a key that is to be dropped. */
  field(key: string): OutputShape | undefined {
    if (!this.keys.has(key)) return this.#entry(key);
    if (!this.#members.has(key)) this.#members.set(key, this.#fieldShape(key));
    return this.#members.get(key);
  }

  item(index: number): OutputShape {
    const place = Math.min(index, this.prefix);
    let shape = this.#members.get(place);
    const partOf = (part: Part): Part[] =>
      [part.prefixItems?.[place] ?? (part.items as Part | undefined)].filter((held) => !!held);
    if (!shape) {
      shape = this.#shapes.of(this.parts.flatMap(partOf));
      this.#members.set(place, shape);
    }
    return shape;
  }

  /** What is wrong with a JSON value here, if anything. */
  problem(value: unknown): string | undefined {
    const { checker } = this.#shapes;
    for (const top of this.#tops) {
      const [error] = checker.errors(top, value, false);
      if (!error) continue;
      if (error.instancePath === '' && /^(?:types|enum|const|pattern|format|m..imum)$/.test(error.keyword))
        return messageFor(error);
      const [{ path, message } = { path: '', message: '' }] = explain(checker, value, top);
      return path ? `is not valid: ${path} ${message}` : message;
    }
  }

  #with(more: Part[]): OutputShape {
    return this.#shapes.of([...this.#tops.map((index) => this.#shapes.partAt(index)), ...more]);
  }

  #entry(key: string): OutputShape | undefined {
    const { checker } = this.#shapes;
    const matched = this.#patterns.some((pattern) => checker.matches(pattern, key));
    if (!matched && (!this.isMap || this.parts.some((part) => part.additionalProperties === false))) return;
    if (this.parts.some(({ propertyNames: names }) => names && !checker.fits(names.trial, key))) return;
    if (matched) return this.#fieldShape(key);
    // Every other entry of a map has the same shape.
    if (!this.#members.has(-1)) this.#members.set(-1, this.#fieldShape(key));
    return this.#members.get(-1);
  }

  #fieldShape(key: string): OutputShape {
    const partsFor = ({ properties = {}, patternProperties = {}, additionalProperties }: Part): Part[] => {
      const own = Object.entries(patternProperties).flatMap(([pattern, part]) =>
        this.#shapes.checker.matches(pattern, key) ? [part] : [],
      );
      if (Object.hasOwn(properties, key)) own.push(properties[key] as Part);
      if (own.length > 0 || additionalProperties === undefined) return own;
      return [(additionalProperties as Part | false) || NOTHING];
    };
    return this.#shapes.of(this.parts.flatMap(partsFor));
  }
}
