// A number in a request is passed on with the value that it was written with, or it is refused.
import { compareNumber, isInteger } from 'lossless-json';
import { MAX_DEPTH, MAX_INPUT_VALUES, nearestNumber, parseWithNumbers, requireFewValues } from './json.ts';
import { type FieldError, type Refusal, refuse } from './refusal.ts';

const MAX_ERRORS = 20;

/** For each object or array from `parseInput` that has any, the numbers inside it that could not be kept. */
const inexact = new WeakMap<object, FieldError[]>();

/** The value of a JSON number, if writing that value gives the same number: `1.10` has one, and `1e-400` has none. */
export function exactNumber(digits: string): number | bigint | undefined {
  const value = Number(digits);
  if (!Number.isFinite(value)) return;
  if (isInteger(digits)) return Number.isSafeInteger(value) ? value : BigInt(digits);
  return digits === String(value) || compareNumber(digits, String(value)) === 0 ? value : undefined;
}

function problemWith(digits: string): string {
  const shown = digits.length > 40 ? `${digits.slice(0, 40)}…` : digits;
  const value = Number(digits);
  return Number.isFinite(value) ? `${shown} would be rounded to ${value}` : `${shown} is out of range`;
}

/**
 * `parseInput` parses a number that has no exact value as a symbol. This replaces each such symbol with the nearest
 * number, and records an error for it.
 */
function replaceInexact(holder: Record<string, unknown>): FieldError[] {
  const errors: FieldError[] = [];
  for (const [key, held] of Object.entries(holder)) {
    if (typeof held === 'symbol') {
      const digits = held.description as string;
      holder[key] = nearestNumber(digits);
      if (errors.length < MAX_ERRORS) errors.push({ path: key, message: problemWith(digits) });
    } else if (typeof held === 'object' && held !== null) {
      const inner = replaceInexact(held as Record<string, unknown>).slice(0, MAX_ERRORS - errors.length);
      errors.push(...inner.map(({ path, message }) => ({ path: `${key}.${path}`, message })));
    }
  }
  if (errors.length > 0) inexact.set(holder, errors);
  return errors;
}

/** Reads JSON that a client or a model sent. `checkExact` then tells whether any part of it had to be rounded. */
export function parseInput(text: string, found = requireFewValues(text, MAX_INPUT_VALUES)): unknown {
  let hasInexact = false;
  const value = parseWithNumbers(text, found, (digits) => {
    const exact = exactNumber(digits);
    hasInexact ||= exact === undefined;
    return exact ?? Symbol(digits);
  });
  if (typeof value === 'symbol')
    throw refuse('invalid_request', `The number ${problemWith(value.description as string)}.`);
  if (hasInexact) replaceInexact(value as Record<string, unknown>);
  return value;
}

function refusalOf(code: 'invalid_request' | 'invalid_arguments', errors: FieldError[], hint: string): Refusal {
  const [{ path, message }] = errors as [FieldError];
  return refuse(code, `The number in ${path} cannot be passed on exactly: ${message}.`, { errors, hint });
}

/**
 * Returns a refusal if `value` holds a number that was rounded. `value` must be what `parseInput` returned, or an
 * object or array inside that, since a copy is not recognised.
 */
export function checkExact(value: unknown, code: 'invalid_request' | 'invalid_arguments'): Refusal | undefined {
  const errors = inexact.get(value as object);
  const hint = 'Nothing was sent. Give the number as text if the field takes text. Up to 15 digits always fit.';
  return errors && refusalOf(code, errors, hint);
}

/** `parseJson` that throws in place of rounding a number. */
export function parseExactly(text: string): unknown {
  const value = parseInput(text);
  const refusal = checkExact(value, 'invalid_request');
  if (refusal) throw refusal;
  return value;
}

/**
 * For arguments that are already JavaScript values. JSON has no `NaN` or `Infinity`, and a double past 2^53 may have
 * lost digits before it got here. A program's `1e18` is trusted. A framework's is not, since the model may have
 * written 1000000000000000001.
 */
export function checkSendable(args: unknown, from: 'program' | 'framework'): Refusal | undefined {
  const errors: FieldError[] = [];
  const mayBeRounded = (value: number): boolean => {
    if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return false;
    const isLong = Number(value.toPrecision(15)) !== value;
    // From 1e21 on, JavaScript writes a number with an exponent.
    const isWrittenOut = Math.abs(value) < 1e21;
    return from === 'program' ? isLong && isWrittenOut : isLong || isWrittenOut;
  };
  const seen = new Set<object>();
  const visit = (value: unknown, path: string[]): void => {
    if (typeof value === 'object' && value !== null && path.length < MAX_DEPTH && !seen.has(value)) {
      seen.add(value);
      for (const [key, held] of Object.entries(value)) visit(held, [...path, key]);
    }
    if (typeof value !== 'number' || errors.length === MAX_ERRORS) return;
    if (!Number.isFinite(value)) errors.push({ path: path.join('.'), message: `${value} is not a JSON number` });
    else if (mayBeRounded(value)) errors.push({ path: path.join('.'), message: `${value} may have been rounded` });
  };
  visit(args, []);
  const instead = from === 'program' ? 'as a bigint, or as text' : 'as text';
  const hint = `Nothing was sent. Give a number past 2^53 ${instead} if the field takes text.`;
  return errors.length > 0 ? refusalOf('invalid_arguments', errors, hint) : undefined;
}
