import { isObject, type JsonObject } from '../json.ts';
import { isPattern } from './pattern.ts';

export type SchemaOrBoolean = JsonObject | boolean;

/** Keywords by how they hold subschemas. `items` may also hold a list, and `dependencies` lists of names. */
export const HOLDS_ONE = new Set([
  ...['items', 'additionalItems', 'unevaluatedItems', 'contains', 'not', 'if', 'then', 'else'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames'],
]);
export const HOLDS_LIST = new Set(['allOf', 'anyOf', 'oneOf', 'prefixItems']);
export const HOLDS_MAP = new Set(['properties', 'patternProperties', 'dependentSchemas', 'dependencies']);
const DEFINITIONS = new Set(['$defs', 'definitions']);

const TYPES: unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];

export function isNumeric(value: unknown): value is number | bigint {
  return typeof value === 'bigint' || Number.isFinite(value);
}

function isNames(value: unknown): boolean {
  return Array.isArray(value) && value.every((name) => typeof name === 'string');
}

type KeywordCheck = [expected: string, fits: (value: unknown) => boolean];

const number: KeywordCheck = ['a number', isNumeric];
const count: KeywordCheck = [
  'a whole number, 0 or more',
  (value) => isNumeric(value) && value >= 0 && Number.isInteger(Number(value)),
];

/** Keywords that assert something of a value, with what each must hold itself. */
export const ASSERTIONS = new Map<string, KeywordCheck>(
  Object.entries({
    type: [
      `one or more of ${TYPES.join(', ')}`,
      (value) => [value].flat().length > 0 && [value].flat().every((type) => TYPES.includes(type)),
    ],
    enum: ['a list', Array.isArray],
    const: ['a value', () => true],
    minimum: number,
    maximum: number,
    exclusiveMinimum: number,
    exclusiveMaximum: number,
    multipleOf: ['a number above 0', (value) => isNumeric(value) && value > 0],
    minLength: count,
    maxLength: count,
    minItems: count,
    maxItems: count,
    minContains: count,
    maxContains: count,
    minProperties: count,
    maxProperties: count,
    pattern: ['a regular expression', (value) => typeof value === 'string' && isPattern(value)],
    format: ['text', (value) => typeof value === 'string'],
    uniqueItems: ['true or false', (value) => typeof value === 'boolean'],
    required: ['a list of property names', isNames],
    dependentRequired: ['lists of property names', (value) => isObject(value) && Object.values(value).every(isNames)],
  } satisfies Record<string, KeywordCheck>),
);

/** The object schemas directly inside one, each with the steps that lead to it. */
export function subschemasOf(schema: JsonObject): [steps: string[], schema: JsonObject][] {
  const found: [string[], JsonObject][] = [];
  for (const [keyword, held] of Object.entries(schema)) {
    if (HOLDS_ONE.has(keyword) && isObject(held)) found.push([[keyword], held]);
    else if (HOLDS_MAP.has(keyword) || DEFINITIONS.has(keyword) || HOLDS_LIST.has(keyword) || keyword === 'items') {
      for (const [key, child] of Object.entries(held ?? {})) if (isObject(child)) found.push([[keyword, key], child]);
    }
  }
  return found;
}
