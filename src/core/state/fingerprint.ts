/**
 * Events store a fingerprint in a field named `print`. The name is covered by the HMAC and shown in the audit trail, so
 * it cannot change. Only this file knows it.
 */
export interface Fingerprinted {
  print: string;
}

/** The fingerprint that an event's data holds. */
export function fingerprintIn(data: Fingerprinted): string;
export function fingerprintIn(data: Partial<Fingerprinted>): string | undefined;
export function fingerprintIn(data: Partial<Fingerprinted>): string | undefined {
  return data.print;
}

/** The field to spread into an event's data. */
export function fingerprintField(fingerprint: string): Fingerprinted {
  return { print: fingerprint };
}
