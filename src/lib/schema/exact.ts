import { canonicalJson } from '../json.ts';
import { isNumeric } from './keywords.ts';

export type Test = (value: unknown) => boolean;
type JsonNumber = number | bigint;

/** The JSON type of a value, with `integer` for a whole number. */
export function typeOf(value: unknown): string {
  if (typeof value === 'bigint' || Number.isInteger(value)) return 'integer';
  if (typeof value === 'number') return Number.isFinite(value) ? 'number' : String(value);
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** The number as it was written: `digits` times ten to the `power`. */
function decimal(value: JsonNumber): { digits: bigint; power: number } {
  const [mantissa = '', exponent = '0'] = String(value).split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  return { digits: BigInt(whole + fraction), power: Number(exponent) - fraction.length };
}

/** In decimal, since 19.99 is a multiple of 0.01 although their nearest floats are not. */
function isMultiple(value: JsonNumber, step: JsonNumber): boolean {
  const [a, b] = [decimal(value), decimal(step)];
  const least = Math.min(a.power, b.power);
  return (a.digits * 10n ** BigInt(a.power - least)) % (b.digits * 10n ** BigInt(b.power - least)) === 0n;
}

function ofNumbers(test: (value: JsonNumber, limit: JsonNumber) => boolean): (limit: JsonNumber) => Test {
  return (limit) => (value) => !isNumeric(value) || test(value, limit);
}

function oneOf(allowed: unknown[]): Test {
  const texts = new Set(allowed.filter((value) => typeof value === 'string'));
  const others = new Set(allowed.filter((value) => typeof value !== 'string').map(canonicalJson));
  return (value) =>
    typeof value === 'string' ? texts.has(value) : others.size > 0 && others.has(canonicalJson(value));
}

/** The index of the first item that equals an earlier one, or -1. */
export function firstRepeat(items: unknown[]): number {
  const seen = new Set<string>();
  return items.findIndex((item) => {
    const json = canonicalJson(item);
    if (seen.has(json)) return true;
    seen.add(json);
    return false;
  });
}

/**
 * Replacements for Ajv's keywords that compare values. Ajv's own do not take a `bigint`, divide in binary floating
 * point, and take quadratic time for `uniqueItems`.
 */
export const EXACT: Record<string, (held: never) => Test> = {
  types: (types: string[]) => {
    const allowed = new Set(types.includes('number') ? [...types, 'integer'] : types);
    return (value) => allowed.has(typeOf(value));
  },
  enum: oneOf,
  const: (allowed: unknown) => oneOf([allowed]),
  minimum: ofNumbers((value, limit) => value >= limit),
  maximum: ofNumbers((value, limit) => value <= limit),
  exclusiveMinimum: ofNumbers((value, limit) => value > limit),
  exclusiveMaximum: ofNumbers((value, limit) => value < limit),
  multipleOf: ofNumbers(isMultiple),
  uniqueItems: (wanted: boolean) => (value) => !wanted || !Array.isArray(value) || firstRepeat(value) === -1,
};
