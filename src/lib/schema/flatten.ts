import { isObject, type JsonObject, nestsDeeperThan, stringifyJson } from '../json.ts';
import { inCurrentDialect, isKnownDialect } from './dialects.ts';
import { ASSERTIONS, HOLDS_LIST, HOLDS_MAP, HOLDS_ONE, type SchemaOrBoolean } from './keywords.ts';
import { isPattern } from './pattern.ts';
import { type SchemaLocation, ReferenceResolver, type Resource } from './references.ts';

export const LIMITS = { bytes: 4 * 2 ** 20, depth: 128, subschemas: 100_000, width: 1000 };

/**
 * A subschema whose failure is not an error by itself, such as a branch of `anyOf`. `trial` is the index of its part.
 */
export interface Trial {
  trial: number;
}

/**
 * A valid schema in the 2020-12 dialect, with no annotation, `$id` or reference left. A reference has become
 * `parts`, the indexes of other parts that the value must fit too, and an alternative has become a `Trial`.
 */
export interface Part extends JsonObject {
  parts?: number[];
  /** Stands for `type`, which Ajv lets nobody redefine. */
  types?: string[];
  allOf?: Part[];
  anyOf?: Trial[];
  oneOf?: Trial[];
  not?: Trial;
  if?: Trial;
  then?: Part;
  else?: Part;
  dependentSchemas?: Record<string, Part>;
  properties?: Record<string, Part>;
  patternProperties?: Record<string, Part>;
  prefixItems?: Part[];
  contains?: Trial;
  propertyNames?: Trial;
  unevaluatedItems?: Trial;
  unevaluatedProperties?: Trial;
}

const TRIED = new Set([
  'anyOf',
  'oneOf',
  'not',
  'if',
  'contains',
  'propertyNames',
  'unevaluatedItems',
  'unevaluatedProperties',
]);

/** The outermost holder of each dynamic anchor on the way to a schema. */
type DynamicScope = ReadonlyMap<string, Resource>;

interface Visit extends SchemaLocation {
  scope: DynamicScope;
  path: string;
}

function invalid(path: string, problem: string): Error {
  return new Error(`the schema is not valid at ${path.slice(-200)}: ${problem}`);
}

function enter(scope: DynamicScope, resource: Resource): DynamicScope {
  const added = [...resource.dynamicAnchors.keys()].filter((name) => !scope.has(name));
  return added.length === 0 ? scope : new Map([...scope, ...added.map((name) => [name, resource] as const)]);
}

class Flattener {
  readonly #references: ReferenceResolver;
  readonly #visits: Visit[] = [];
  readonly #indexes = new Map<unknown, Map<string, number>>();
  #count = 0;

  constructor(document: JsonObject) {
    this.#references = new ReferenceResolver(document);
    this.#indexOf({ schema: document, resource: this.#references.root, scope: new Map(), path: '#' });
  }

  run(): Part[] {
    const parts: Part[] = [];
    // Converting one visit may add more.
    for (const visit of this.#visits) parts.push(this.#convert(visit));
    return parts;
  }

  /** A schema gets a part for each scope that it is reached in, which settles every `$dynamicRef` ahead of time. */
  #indexOf(visit: Visit): number {
    const key = [...visit.scope].map(([name, { uri }]) => `${uri}#${name}`).join(' ');
    const known = this.#indexes.get(visit.schema) ?? new Map<string, number>();
    let index = known.get(key);
    if (index === undefined) {
      index = this.#visits.length;
      this.#visits.push(visit);
      known.set(key, index);
      this.#indexes.set(visit.schema, known);
    }
    return index;
  }

  #convert(visit: Visit): Part {
    const { schema, path } = visit;
    if (++this.#count > LIMITS.subschemas) throw new Error(`the schema has more than ${LIMITS.subschemas} subschemas`);
    if (typeof schema === 'boolean') return schema ? {} : { enum: [] };
    if (!isObject(schema)) throw invalid(path, 'expected a schema, which is an object or a boolean');
    const resource = this.#references.startingAt(schema) ?? visit.resource;
    const scope = enter(visit.scope, resource);

    const part: Part = {};
    for (const [keyword, held] of Object.entries(inCurrentDialect(schema))) {
      if (held === undefined) continue;
      const here = { schema: held, resource, scope, path: `${path}/${keyword}` };
      const [expected, fits] = ASSERTIONS.get(keyword) ?? [];
      if (fits) {
        if (!fits(held)) throw invalid(here.path, `expected ${expected}`);
        if (keyword === 'type') part.types = [held].flat() as string[];
        else part[keyword] = /^(min|max)[A-Z]/.test(keyword) ? Number(held) : held;
      } else if (keyword === '$ref' || keyword === '$dynamicRef' || keyword === '$recursiveRef') {
        (part.parts ??= []).push(this.#follow(here, keyword !== '$ref'));
      } else if (keyword === '$schema' && !isKnownDialect(held)) {
        const supported = 'use 2020-12, 2019-09, draft-07, draft-06 or draft-04';
        throw new Error(`the dialect ${stringifyJson(held).slice(0, 200)} is not supported; ${supported}`);
      } else if (HOLDS_ONE.has(keyword)) part[keyword] = this.#subschema(keyword, here);
      else if (HOLDS_LIST.has(keyword) || HOLDS_MAP.has(keyword)) part[keyword] = this.#subschemas(keyword, here);
    }
    // Ajv ignores a property of this name, so it is checked as a pattern.
    const proto = Object.entries(part.properties ?? {}).find(([name]) => name === '__proto__');
    if (proto) part.patternProperties = { ...part.patternProperties, '^(?:__proto__)$': proto[1] };
    return part;
  }

  #subschema(keyword: string, visit: Visit): Part | Trial | false {
    if (TRIED.has(keyword)) return { trial: this.#indexOf(visit) };
    return keyword === 'additionalProperties' && visit.schema === false ? false : this.#convert(visit);
  }

  #subschemas(keyword: string, visit: Visit): unknown {
    const { schema: held, path } = visit;
    const isList = HOLDS_LIST.has(keyword);
    if (isList ? !Array.isArray(held) : !isObject(held))
      throw invalid(path, `expected ${isList ? 'a list' : 'an object'} of schemas`);
    const entries = Object.entries(held as object).map(([key, schema]: [string, unknown]) => {
      if (keyword === 'patternProperties' && !isPattern(key))
        throw invalid(`${path}/${key}`, 'expected a regular expression');
      return [key, this.#subschema(keyword, { ...visit, schema, path: `${path}/${key}` })] as const;
    });
    if (entries.length > LIMITS.width) throw invalid(path, `expected at most ${LIMITS.width} entries`);
    return isList ? entries.map(([, part]) => part) : Object.fromEntries(entries);
  }

  #follow({ schema: reference, resource, scope, path }: Visit, dynamic: boolean): number {
    if (typeof reference !== 'string') throw invalid(path, 'expected text');
    const target = this.#references.resolve(reference, resource);
    if (!target)
      throw invalid(path, `"${reference.slice(0, 200)}" is not in this schema, and references are never fetched`);
    const outermost = dynamic && target.resource.dynamicAnchors.has(target.fragment) && scope.get(target.fragment);
    const place = outermost ? { schema: outermost.dynamicAnchors.get(target.fragment), resource: outermost } : target;
    return this.#indexOf({ ...place, scope, path: reference });
  }
}

/** Throws if a part comes back to itself without stepping into the value, since checking it would never end. */
function refuseLoops(parts: Part[]): void {
  const finished = new Map<Part, boolean>();
  const visit = (part: Part | undefined, depth: number): void => {
    if (!part || finished.get(part)) return;
    if (finished.has(part)) throw new Error('the schema refers to itself without stepping into a property or an item');
    if (depth > LIMITS.depth) throw new Error(`the schema chains more than ${LIMITS.depth} references`);
    finished.set(part, false);
    const trials = [part.not, part.if, ...(part.anyOf ?? []), ...(part.oneOf ?? [])];
    const linked = [...(part.parts ?? []), ...trials.flatMap((tried) => tried?.trial ?? [])].map(
      (index) => parts[index],
    );
    const inline = [part.then, part.else, ...(part.allOf ?? []), ...Object.values(part.dependentSchemas ?? {})];
    for (const next of [...linked, ...inline]) visit(next, depth + 1);
    finished.set(part, true);
  };
  for (const part of parts) visit(part, 0);
}

/** Checks a schema and takes it apart. The first part is the root. Throws an error that names the cause. */
export function flatten(schema: SchemaOrBoolean): Part[] {
  if (nestsDeeperThan(LIMITS.depth, schema)) throw new Error(`the schema nests more than ${LIMITS.depth} levels deep`);
  if (stringifyJson(schema).length > LIMITS.bytes)
    throw new Error(`the schema is larger than ${LIMITS.bytes / 2 ** 20} MB`);
  const parts = new Flattener(isObject(schema) ? schema : { allOf: [schema] }).run();
  refuseLoops(parts);
  return parts;
}
