// Estimates of the memory that JSON takes once it is parsed. Many small values take far more than their text.

/** What V8 takes for an empty object or array, and the slot that refers to it. */
const CONTAINER_BYTES = 64;
/** What any other value takes, besides its text. */
const SCALAR_BYTES = 16;
/** On its way through a call, a message exists as the bytes received, a value, a journal's payload and the bytes sent. */
const COPIES = 4;

/** V8 uses two bytes for each character of a string that has one outside Latin-1. A short one is not worth the look. */
function textBytes(text: string): number {
  return text.length > 256 && /[\u0100-\uffff]/.test(text) ? text.length * 2 : text.length;
}

/** The sizes of values that took long to measure, since many callers may ask for the same one. */
const measured = new WeakMap<object, number>();

/** Roughly the memory of one copy of a JSON value. `depth` bounds the walk, for a value that has not been checked. */
export function sizeOf(value: unknown, depth = 1024): number {
  if (typeof value === 'string') return SCALAR_BYTES + textBytes(value);
  if (typeof value !== 'object' || value === null || depth === 0) return SCALAR_BYTES;
  let size = measured.get(value);
  if (size !== undefined) return size;
  size = CONTAINER_BYTES;
  if (Array.isArray(value)) {
    for (const item of value) size += sizeOf(item, depth - 1);
    return size;
  }
  for (const name in value) {
    const member = value[name as keyof object];
    if (member !== undefined) size += sizeOf(name) + sizeOf(member, depth - 1);
  }
  if (size > 2 ** 20) measured.set(value, size);
  return size;
}

/** Roughly the most memory that a message of this many bytes and values takes while it is handled. */
export function costOfMessage(bytes: number, values = 0): number {
  return COPIES * bytes + 2 * CONTAINER_BYTES * values;
}
