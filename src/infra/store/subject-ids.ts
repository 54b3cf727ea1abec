import { comparable } from '../../lib/comparable.ts';
import { fingerprint } from '../../lib/ids.ts';
import type { JsonObject } from '../../lib/json.ts';

/** What a context gives for its task's subject, if anything. */
export function subjectValue(field: string | undefined, context: JsonObject): unknown {
  return field !== undefined && Object.hasOwn(context, field) ? (context[field] ?? undefined) : undefined;
}

/** The name under which 0.1.0 stored a subject, which differs for each spelling. */
export function exactSubjectId(field: string | undefined, value: unknown): string {
  return `subject:${fingerprint(field, typeof value === 'number' || typeof value === 'bigint' ? String(value) : value)}`;
}

/** The name that a subject's writes claim. */
export function subjectId(field: string | undefined, value: unknown): string {
  return exactSubjectId(field, comparable(value));
}
