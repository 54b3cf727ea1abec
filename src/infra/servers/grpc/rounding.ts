import Big from 'big.js';
import { isNumeric } from '../../../lib/schema/keywords.ts';

/** Every type of field holds the integers up to this one exactly. */
const ALWAYS_KEPT = 2 ** 24;

/** A `float` holds 0.1 as 0.100000001…, which is the same number as far as its digits were given. */
function isKept(given: number | bigint, sent: unknown): boolean {
  const meant = new Big(String(given));
  if (typeof sent === 'number') return new Big(sent).prec(meant.c.length).eq(meant);
  return typeof sent !== 'string' || meant.eq(sent);
}

/** Throws if a message does not hold a number as it was given. `readBack` gives the message as its server will read it. */
export function requireExactNumbers(given: unknown, readBack: () => unknown): void {
  let message: unknown;
  const visit = (value: unknown, path: string[]): void => {
    if (typeof value === 'object' && value !== null)
      for (const [key, held] of Object.entries(value)) visit(held, [...path, key]);
    if (!isNumeric(value) || (Number.isInteger(value) && Math.abs(Number(value)) <= ALWAYS_KEPT)) return;
    message ??= readBack();
    const sent = path.reduce((holder, key) => (holder as Record<string, unknown> | undefined)?.[key], message);
    if (!isKept(value, sent))
      throw new Error(
        `the type of ${path.join('.') || 'value'} cannot hold ${value}, and would round it to ${String(sent)}`,
      );
  };
  visit(given, []);
}
