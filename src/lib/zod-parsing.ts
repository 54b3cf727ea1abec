import type { z } from 'zod';
import { isObject } from './json.ts';
import { refuse } from './refusal.ts';
import { didYouMean } from './suggest.ts';

export interface Issue {
  path: PropertyKey[];
  message: string;
}

/**
 * A Zod error map with readable messages. Pass it as `error` when parsing. It never repeats a value, which may be a
 * secret.
 */
export const readableErrors: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys') {
    const known = Object.keys((issue.inst as z.ZodObject).shape);
    // Each key gets one line, and `issuesOf` splits them into separate issues.
    return issue.keys
      .map((key) => `unknown key.${didYouMean(key, known) || ` Expected one of: ${known.join(', ')}.`}`)
      .join('\n');
  }
  if (issue.code === 'invalid_value') {
    const values = issue.values.map(String);
    return `expected one of: ${values.join(', ')}.${typeof issue.input === 'string' ? didYouMean(issue.input, values) : ''}`;
  }
  if (issue.input === undefined) return 'required';
};

export function issuesOf(error: z.ZodError): Issue[] {
  return error.issues.flatMap(({ path, message, ...issue }) => {
    if (issue.code === 'invalid_key') return issue.issues.map((inner) => ({ path, message: inner.message }));
    if (issue.code !== 'unrecognized_keys') return [{ path, message: message.replace(/^Invalid input: /, '') }];
    const lines = message.split('\n');
    return issue.keys.map((key, index) => ({ path: [...path, key], message: lines[index] ?? message }));
  });
}

/**
 * Many clients send null for a field that they mean to leave out. Returns the request without the nulls that were
 * refused, or undefined if there were none.
 */
function withoutNulls(value: unknown, { issues }: z.ZodError): object | undefined {
  if (!isObject(value)) return;
  const refused = new Set(issues.map(({ path }) => path[0]));
  const kept = Object.entries(value).filter(([key, held]) => held !== null || !refused.has(key));
  if (kept.length < Object.keys(value).length) return Object.fromEntries(kept);
}

/** Parses one part of a request, or refuses it field by field. */
export function parseRequest<T>(schema: z.ZodType<T>, value: unknown, part: string): T {
  // Zod is several times faster without an error map, so one is passed only after a failure.
  const quick = schema.safeParse(value);
  if (quick.success) return quick.data;
  const rest = withoutNulls(value, quick.error);
  if (rest) return parseRequest(schema, rest, part);
  const issues = issuesOf(schema.safeParse(value, { error: readableErrors }).error ?? quick.error).slice(0, 50);
  const errors = issues.map(({ path, message }) => ({ path: path.join('.'), message }));
  throw refuse('invalid_request', `The request's ${part} is not valid.`, { errors });
}
