import { hash, randomFillSync, randomInt } from 'node:crypto';
import { canonicalJson } from './json.ts';

/** Crockford's base 32: no letters that are misread or misheard as digits. */
const ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz';

/** An id that people can read out, such as `st-20270101-k7m2qx9d4b`: the UTC date and 50 random bits. */
export function readableId(prefix: string, now: number): string {
  const date = new Date(now).toISOString().slice(0, 10).replaceAll('-', '');
  return `${prefix}-${date}-${Array.from({ length: 10 }, () => ALPHABET[randomInt(32)]).join('')}`;
}

/**
 * Random bytes are generated in bulk, as `randomUUID` does it, because a call into OpenSSL costs more than the bytes.
 */
const entropy = Buffer.alloc(4096);
let used = entropy.length;

/** 128 random bits. */
export function randomHex(): string {
  if (used === entropy.length) {
    randomFillSync(entropy);
    used = 0;
  }
  used += 16;
  return entropy.toString('hex', used - 16, used);
}

const TRACEPARENT = /^(?!ff)[\da-f]{2}(-(?!0{32})([\da-f]{32})-(?!0{16})[\da-f]{16}-[\da-f]{2})(-|$)/;

/** The trace that a W3C `traceparent` belongs to, or a new one. `parent` is the header as it may be passed on. */
export function traceOf(traceparent: unknown): { traceId: string; parent?: string } {
  const match = typeof traceparent === 'string' ? TRACEPARENT.exec(traceparent) : null;
  const [, fields, traceId] = match ?? [];
  return traceId ? { traceId, parent: `00${fields}` } : { traceId: randomHex() };
}

/** 128 bits that are the same for equal values, whatever the order of their keys. */
export function fingerprint(...values: unknown[]): string {
  return hash('sha256', canonicalJson(values), 'hex').slice(0, 32);
}
