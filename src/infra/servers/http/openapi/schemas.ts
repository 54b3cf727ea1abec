import { asText } from '../../../../lib/coerce.ts';
import { isObject, type JsonObject, parseJson, stringifyJson } from '../../../../lib/json.ts';
import { ASSERTIONS } from '../../../../lib/schema/keywords.ts';
import { type Description, listOf, objectOf } from './document.ts';

/** In large descriptions nearly every schema reaches every other, so each tool would carry them all. */
const MAX_DEFINITION_BYTES = 128 * 1024;

const DEFS = '#/$defs/';
const TYPES = new Set<unknown>(['string', 'number', 'integer', 'boolean', 'object', 'array', 'null']);
const UNQUOTED_TYPES = new Set<unknown>(['number', 'integer', 'boolean']);
const NUMBER_OR_BOOLEAN = /^(?:true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?)$/;
const words = (text: string): Set<string> => new Set(text.split(' '));
const ONE_SCHEMA = words('items additionalProperties not if then else contains propertyNames unevaluatedProperties');
const SCHEMA_LISTS = words('allOf anyOf oneOf prefixItems');
const SCHEMA_MAPS = words('properties patternProperties dependentSchemas');
const NUMBERS = words(
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties',
);
const KEPT = words('const pattern uniqueItems dependentRequired');
/** Help for whoever writes arguments. In a result they check nothing, and would multiply the size of a tool list. */
const INPUT_NOTES = words('description format default deprecated contentEncoding contentMediaType');
const TEXTS = words('description contentEncoding contentMediaType');

interface Definition {
  schema: unknown;
  bytes: number;
  uses: Set<string>;
}

function referencesIn(schema: unknown): Omit<Definition, 'schema'> {
  const text = stringifyJson(schema);
  const uses = Array.from(text.matchAll(/"\$ref":"#\/\$defs\/([\w.-]+)"/g), ([, name = '']) => name);
  return { bytes: text.length, uses: new Set(uses) };
}

/** Generators write some bounds as text. One past 2^53 keeps its digits. */
function boundOf(keyword: string, value: unknown): unknown {
  const bound = typeof value === 'string' && value.trim() !== '' ? Number(value) : value;
  if (typeof bound === 'bigint' || (typeof bound === 'number' && !Number.isNaN(bound))) return bound;
  throw new Error(`${keyword} must be a number, not ${stringifyJson(value)}.`);
}

/**
 * Whether a keyword can be used as it is written. One that cannot, such as a pattern in Java's dialect, is left for the
 * API to enforce, since a model's provider may refuse a whole request over it.
 */
function isUsable(keyword: string, value: unknown): boolean {
  if (TEXTS.has(keyword)) return typeof value === 'string';
  if (keyword === 'deprecated') return typeof value === 'boolean';
  // JSON Schema's `time` must have an offset, and descriptions use it for a local time of day.
  if (keyword === 'format' && value === 'time') return false;
  // Written as a literal of JavaScript or Ruby, it could match nothing.
  if (keyword === 'pattern' && asText(value).startsWith('/^')) return false;
  return ASSERTIONS.get(keyword)?.[1](value) ?? true;
}

/** Descriptions often give a string's choices without quotes, and a number's or a boolean's with them. */
function choicesOf({ enum: choices, type }: JsonObject): unknown[] {
  const typed = (choice: unknown): unknown => {
    if (type === 'string' && typeof choice !== 'object') return asText(choice);
    const isQuoted = typeof choice === 'string' && UNQUOTED_TYPES.has(type) && NUMBER_OR_BOOLEAN.test(choice);
    return isQuoted ? parseJson(choice) : choice;
  };
  return [...new Set(listOf(choices).map(typed))];
}

function orNull(schema: JsonObject): JsonObject {
  const { description, ...checks } = schema;
  if (['$ref', 'allOf', 'anyOf', 'oneOf', 'const'].some((keyword) => keyword in schema)) {
    return { ...(description !== undefined && { description }), anyOf: [checks, { type: 'null' }] };
  }
  if (schema.type) schema.type = [...new Set([schema.type, 'null'].flat())];
  if (schema.enum) schema.enum = [...new Set([...listOf(schema.enum), null])];
  return schema;
}

/** Turns OpenAPI's schemas into JSON Schema 2020-12 for one direction. Each named schema is converted once. */
export class Schemas {
  readonly #description: Description;
  readonly #isInput: boolean;
  readonly #names = new Map<unknown, string>();
  readonly #sources = new Map<string, unknown>();
  readonly #definitions = new Map<string, Definition>();

  constructor(description: Description, direction: 'input' | 'output') {
    this.#description = description;
    this.#isInput = direction === 'input';
  }

  /** Whether a property belongs to the other direction alone. */
  hides(property: unknown): boolean {
    const schema = this.#description.resolve(property);
    const flag = this.#isInput ? 'readOnly' : 'writeOnly';
    return [schema, ...listOf(schema.allOf)].some((part) => this.#description.resolve(part)[flag] === true);
  }

  convert(source: unknown, hiddenAbove: string[] = []): unknown {
    if (!isObject(source)) return source !== false && {};
    if (source.type === 'array' && listOf(source.enum).some((choice) => typeof choice !== 'object')) {
      // These are the choices of its items, since no list could equal one.
      const { enum: choices, items, ...rest } = source;
      const schema = this.convert(rest, hiddenAbove) as JsonObject;
      return { ...schema, items: this.convert({ enum: choices, ...this.#description.resolve(items) }) };
    }
    const hidden = [...hiddenAbove, ...this.#hiddenIn(source)];
    const schema: JsonObject = {};
    for (const [keyword, value] of Object.entries(source)) {
      if (ONE_SCHEMA.has(keyword)) schema[keyword] = value === true || this.convert(value);
      else if (SCHEMA_LISTS.has(keyword) && listOf(value).length > 0) {
        schema[keyword] = listOf(value).map((each) => this.convert(each, keyword === 'prefixItems' ? [] : hidden));
      } else if (SCHEMA_MAPS.has(keyword)) {
        // A result that holds a write-only property is still described by it.
        const members = Object.entries(objectOf(value)).filter(([name]) => !(this.#isInput && hidden.includes(name)));
        schema[keyword] = Object.fromEntries(members.map(([name, each]) => [name, this.convert(each)]));
      } else if (NUMBERS.has(keyword) && typeof value !== 'boolean' && value !== null)
        schema[keyword] = boundOf(keyword, value);
      else if (value !== null && (KEPT.has(keyword) || (this.#isInput && INPUT_NOTES.has(keyword))))
        schema[keyword] = value;
    }
    for (const [keyword, value] of Object.entries(schema)) if (!isUsable(keyword, value)) delete schema[keyword];
    if (source.const === null) schema.const = null;
    if (typeof source.$ref === 'string') schema.$ref = DEFS + this.#nameOf(source);
    const types = [source.type].flat().filter((type) => TYPES.has(type));
    if (types.length > 0) schema.type = types.length === 1 ? types[0] : types;
    if (listOf(source.enum).length > 0) schema.enum = choicesOf(source);
    const required = [...new Set(listOf(source.required).map(asText))].filter((name) => !hidden.includes(name));
    if (required.length > 0) schema.required = required;
    for (const [flag, bound] of [
      ['exclusiveMinimum', 'minimum'],
      ['exclusiveMaximum', 'maximum'],
    ] as const) {
      if (source[flag] !== true || !(bound in schema)) continue;
      schema[flag] = schema[bound];
      delete schema[bound];
    }
    // Published alternatives often overlap, so that no value would fit exactly one.
    if (schema.oneOf && !schema.anyOf) {
      schema.anyOf = schema.oneOf;
      delete schema.oneOf;
    }
    return source.nullable === true || source['x-nullable'] === true ? orNull(schema) : schema;
  }

  /** Adds the `$defs` that a converted schema needs, nearest first. Those past the limit accept anything. */
  bundle(schema: JsonObject): { schema: JsonObject; whole: boolean } {
    const { uses } = referencesIn(schema);
    const definitions: [string, unknown][] = [];
    let bytes = 0;
    for (const name of uses) {
      const definition = this.#define(name);
      bytes += definition.bytes;
      definitions.push([name, bytes > MAX_DEFINITION_BYTES ? {} : definition.schema]);
      if (bytes <= MAX_DEFINITION_BYTES) definition.uses.forEach((used) => uses.add(used));
    }
    const bundled = definitions.length > 0 ? { ...schema, $defs: Object.fromEntries(definitions) } : schema;
    return { schema: bundled, whole: bytes <= MAX_DEFINITION_BYTES };
  }

  /** `required` may name a property that is declared in a sibling part of an `allOf`. */
  #hiddenIn(source: JsonObject, seen = new Set<unknown>()): string[] {
    if (seen.has(source)) return [];
    seen.add(source);
    const parts = [...listOf(source.allOf), typeof source.$ref === 'string' && this.#description.target(source)];
    const own = Object.entries(objectOf(source.properties)).filter(([, property]) => this.hides(property));
    return [...own.map(([name]) => name), ...parts.filter(isObject).flatMap((part) => this.#hiddenIn(part, seen))];
  }

  #nameOf(reference: JsonObject): string {
    const target = this.#description.target(reference);
    let name = this.#names.get(target);
    if (name === undefined) {
      const wanted = (asText(reference.$ref).split('/').pop() ?? '').replace(/[^\w.-]/g, '_');
      name = unusedName(wanted || 'schema', this.#sources);
      this.#names.set(target, name);
      this.#sources.set(name, target);
    }
    return name;
  }

  #define(name: string): Definition {
    let definition = this.#definitions.get(name);
    if (!definition) {
      const schema = this.convert(this.#sources.get(name));
      this.#definitions.set(name, (definition = { schema, ...referencesIn(schema) }));
    }
    return definition;
  }
}

/** The name itself, or else with the first number that makes it new. */
export function unusedName(wanted: string, used: { has(name: string): boolean }): string {
  let name = wanted;
  for (let count = 2; used.has(name); count++) name = `${wanted}_${count}`;
  return name;
}
