import bytes from 'bytes';
import ms, { type StringValue } from 'ms';
import picomatch from 'picomatch';
import { z } from 'zod';
import type { Rate } from '../lib/rate-limit.ts';

/** Node's timers overflow past this and fire at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** A text setting that `read` parses. If `read` returns undefined, the setting's error is `expected`. */
function textOf<T>(title: string, expected: string, read: (text: string) => T | undefined): z.ZodType<T, string> {
  return z
    .string({ error: expected })
    .meta({ title })
    .transform((text, context) => {
      const value = read(text.trim());
      if (value === undefined) context.addIssue(`${expected}, not "${text}"`);
      return value ?? z.NEVER;
    });
}

function readDuration(text: string): number | undefined {
  // The library would read `6M` as minutes, where its writer may well mean months.
  const value = /\d\s*[a-z]+$/i.test(text) && !/\d\s*M$/.test(text) ? ms(text as StringValue) : 0;
  return value > 0 ? value : undefined;
}

/** A length of time with its unit, as milliseconds. */
export const duration = textOf('duration', 'expected a duration with a unit, such as 500ms, 20s or 30m', readDuration);

/** A duration that a timer waits for. */
export const timeout = duration.refine((value) => value <= LONGEST_TIMER, 'expected at most 24 days');

/** A size with its unit, as bytes. 1MB and 1MiB are both 1,048,576. */
export const size = textOf('size', 'expected a size such as 512KB or 16MB', (text) =>
  /^\d+(\.\d+)? *([kmg]i?)?b$/i.test(text) ? (bytes(text.replace(/ib$/i, 'b')) ?? undefined) : undefined,
);

export const rate = textOf<Rate>('rate', 'expected a rate such as 3/60s or 100/m', (text) => {
  const [, count, span = ''] = /^([1-9]\d*)\s*\/\s*(.+)$/.exec(text) ?? [];
  const windowMs = readDuration(/^\d/.test(span) ? span : `1${span}`);
  return windowMs ? { count: Number(count), windowMs } : undefined;
});

/** A list of names and globs. */
export interface Patterns {
  list: string[];
  has: (name: string) => boolean;
}

export function compilePatterns(list: string[]): Patterns {
  // With `bash`, a star also crosses the slashes of a URI.
  const matches = picomatch(list, { bash: true, dot: true, nonegate: true });
  return { list, has: (name) => matches(name) };
}

export const patterns = z.array(z.string().min(1)).transform(compilePatterns);

/** A setting that is text, though YAML reads `PORT: 8080` as a number and `DEBUG: true` as a boolean. */
export const scalarText = z.union([z.string(), z.number(), z.boolean()], { error: 'expected text' }).transform(String);

/** The name of a key, role, server, task type or intent. */
export const name = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N}_. -]{0,63}$/u, 'expected a name of up to 64 letters, digits, spaces or _ . -');
