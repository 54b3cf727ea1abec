// Estimates of memory, for the account.

/** What V8 takes for an empty object and the slot that refers to it. Other values take less. */
const VALUE_BYTES = 64;
/** On its way through a call, a message exists as the bytes received, a value, a journal's payload and the bytes sent. */
const COPIES = 4;

/** The sizes of values that took long to measure, since many callers may ask for the same one. */
const measured = new WeakMap<object, number>();

/** Roughly the memory of one copy of a JSON value. `depth` bounds the walk, for a value that has not been checked. */
export function sizeOf(value: unknown, depth = 1024): number {
  if (typeof value === 'string') return VALUE_BYTES / 4 + value.length;
  if (typeof value !== 'object' || value === null || depth === 0) return VALUE_BYTES / 4;
  let size = measured.get(value);
  if (size !== undefined) return size;
  size = VALUE_BYTES;
  const names = Array.isArray(value) ? undefined : Object.keys(value);
  if (names) for (const name of names) size += sizeOf(name) + sizeOf(value[name as keyof object], depth - 1);
  else for (const item of value as unknown[]) size += sizeOf(item, depth - 1);
  if (size > 2 ** 20 && !Array.isArray(value)) measured.set(value, size);
  return size;
}

/** Roughly the most memory that a message of this many bytes and values takes while it is handled. */
export function costOfMessage(bytes: number, values = 0): number {
  return COPIES * bytes + 2 * VALUE_BYTES * values;
}
