import { getHeapStatistics } from 'node:v8';
import { endOfString } from '../../lib/json-text.ts';

/** A task takes no new work once it has reached any of these. Work that is under way is still recorded. */
export const TASK_LIMITS = {
  events: 1_000_000,
  storedBytes: 256 * 2 ** 20,
  /** It is a third of the memory account, so that a full task can always be loaded again. */
  stateBytes: getHeapStatistics().heap_size_limit / 6,
};

const CONTAINER_BYTES = 64;
const MEMBER_BYTES = 16;
/** V8 uses two bytes for each character of a string that has one outside Latin-1. */
const TWO_BYTE = /[\u0100-\uffff]/;

/** Roughly the memory that a JSON text takes once it is parsed. Many small values take far more than their text. */
export function parsedBytes(json: string | null): number {
  if (json === null) return 0;
  let bytes = TWO_BYTE.test(json) ? json.length * 2 : json.length;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') at = endOfString(json, at);
    else if (char === ',') bytes += MEMBER_BYTES;
    else if (char === '{' || char === '[') bytes += CONTAINER_BYTES;
  }
  return bytes;
}
