import type { JsonObject } from '../../lib/json.ts';
import { unlessSendable } from '../../lib/numbers.ts';

/** Refuses arguments that hold a number which would not survive being written as JSON. */
export function checkSendable(args: JsonObject | undefined): void {
  const refusal = args && unlessSendable(args, 'program');
  if (refusal) throw refusal;
}
