import Big from 'big.js';

/** Rules have one kind of number, as JSON has. It is a `bigint` only where a `number` would lose digits. */
export type Numeric = number | bigint;

/** Amounts below `SMALL` with up to six decimals add exactly as whole millionths. */
const SCALE = 1e6;
const SMALL = 1e9;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' || typeof value === 'bigint';
}

/** There is no NaN and no infinity, since every comparison with them would quietly pass or fail. */
export function normalizeNumber(value: Numeric): Numeric {
  const near = Number(value);
  if (!Number.isFinite(near)) throw new RangeError('the result is not a finite number');
  return Number.isSafeInteger(near) ? near : value;
}

function decimal(method: 'plus' | 'times' | 'div' | 'mod', a: Numeric, b: Numeric): Numeric {
  const result = Big(String(a))[method](String(b));
  return normalizeNumber(result.eq(result.round()) ? BigInt(result.toFixed()) : Number(result.toString()));
}

function millionths(value: Numeric): number {
  if (typeof value !== 'number' || Math.abs(value) >= SMALL) return NaN;
  const scaled = Math.round(value * SCALE);
  return scaled / SCALE === value ? scaled : NaN;
}

export function add(a: Numeric, b: Numeric): Numeric {
  const total = millionths(a) + millionths(b);
  return Number.isNaN(total) ? decimal('plus', a, b) : total / SCALE;
}

function multiply(a: Numeric, b: Numeric): Numeric {
  const product = Number.isInteger(a) && Number.isInteger(b) ? Number(a) * Number(b) : NaN;
  return Number.isSafeInteger(product) ? product : decimal('times', a, b);
}

/** Works on the decimal digits that were written, so 0.1 + 0.2 is 0.3. */
export const ARITHMETIC = {
  '+': add,
  '-': (a, b) => add(a, -b),
  '*': multiply,
  '/': (a, b) => decimal('div', a, b),
  '%': (a, b) => decimal('mod', a, b),
} satisfies Record<string, (a: Numeric, b: Numeric) => Numeric>;
