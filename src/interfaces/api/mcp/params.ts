import { identifier } from '../../../lib/contracts/common.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { invalidParams } from '../../../lib/mcp/protocol.ts';

export function textParam(value: unknown, name: string): string {
  if (typeof value !== 'string') throw invalidParams(`${name} must be a string.`);
  return value;
}

export function objectParam(value: unknown, name: string): JsonObject {
  if (value === undefined || value === null) return {};
  if (!isObject(value)) throw invalidParams(`${name} must be an object.`);
  return value;
}

/** Validates an optional identifier that will be stored. */
export function idParam(value: unknown, name: string): string | undefined {
  if (value === undefined || value === null) return;
  const { data } = identifier.safeParse(value);
  if (data === undefined) throw invalidParams(`${name} must be 1 to 256 characters, with no control characters.`);
  return data;
}
