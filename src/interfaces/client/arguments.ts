import { checkSendable } from '../../lib/exact-numbers.ts';
import type { JsonObject } from '../../lib/json.ts';

/** Refuses arguments that hold a number which would not survive being written as JSON. */
export function requireSendable(args: JsonObject | undefined): void {
  const refusal = args && checkSendable(args, 'program');
  if (refusal) throw refusal;
}
