import { type FormatName, fullFormats } from 'ajv-formats/dist/formats.js';
import type { Deadline } from './deadline.ts';
import type { TextTest } from './pattern.ts';

/** Some formats are matched by backtracking, which cannot run long on text as short as this. */
const SHORT = 512;
const INTEGER_BITS: Record<string, number> = { int32: 32, int64: 64 };

function textTestOf(name: string): TextTest | undefined {
  // The library's expression for `byte` runs out of stack on a large file, and its one for `url` is exponential.
  if (name === 'byte') return (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text);
  if (name === 'url') return textTestOf('uri');
  const format = Object.hasOwn(fullFormats, name) ? fullFormats[name as FormatName] : undefined;
  if (format instanceof RegExp) return (text) => format.test(text);
  if (typeof format === 'function') return format;
  if (typeof format === 'object' && format.type !== 'number') return format.validate as TextTest;
}

/** An unknown format accepts every value, since the standard treats it as an annotation. */
export function compileFormat(name: string, deadline: Deadline): (value: unknown) => boolean {
  if (Object.hasOwn(INTEGER_BITS, name)) {
    const bound = 2 ** ((INTEGER_BITS[name] as number) - 1);
    return (value) => (typeof value !== 'number' && typeof value !== 'bigint') || (value >= -bound && value < bound);
  }
  const test = textTestOf(name);
  if (!test) return () => true;
  return (value) =>
    typeof value !== 'string' ||
    (value.length <= SHORT ? test(value) : deadline.run(`the format ${name}`, value, test));
}
