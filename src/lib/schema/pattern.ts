import { RE2JS } from 're2js';
import type { Deadline } from './deadline.ts';

export type TextTest = (text: string) => boolean;

/** RE2 takes at worst one step for each character and instruction. Up to this many steps, it needs no deadline. */
const QUICK_STEPS = 2_000_000;
/** An escape or a character class, either of which may hold brackets that mean nothing; or else one character. */
const TOKEN = /\\.|\[(?:\\.|[^\\\]])*\]|./gsu;

function undefinedOnError<T>(make: () => T): T | undefined {
  try {
    return make();
  } catch {
    return undefined;
  }
}

/** Without the `u` flag, JavaScript takes needless escapes such as `\_`, which other languages' servers write. */
function compileNative(source: string): RegExp | undefined {
  return undefinedOnError(() => new RegExp(source, 'u')) ?? undefinedOnError(() => new RegExp(source));
}

export function compileRe2(source: string): RE2JS | undefined {
  const dotAsInJavaScript = source.replace(TOKEN, (token) => (token === '.' ? '[^\\n\\r\\u2028\\u2029]' : token));
  return undefinedOnError(() =>
    RE2JS.compile(RE2JS.translateRegExp(compileNative(source) ? dotAsInJavaScript : source)),
  );
}

/**
 * Splits `^(?!a)(?=b)c` into the conditions `not ^a`, `^b` and `^c`, which RE2 can test although it has no lookahead.
 */
function conditionsOf(source: string): { source: string; wanted: boolean }[] {
  const conditions = [];
  let depth = 0;
  let start = 1;
  for (const { 0: token, index } of source.startsWith('^') ? source.matchAll(TOKEN) : []) {
    if (token === '|' && depth === 0) return [{ source, wanted: true }];
    if (token === '(') depth++;
    if (token !== ')' || --depth > 0) continue;
    if (!/^\(\?[=!]/.test(source.slice(start, start + 3)) || /[*+?{]/.test(source.charAt(index + 1))) continue;
    conditions.push({ source: `^(?:${source.slice(start + 3, index)})`, wanted: source[start + 2] === '=' });
    start = index + 1;
  }
  return [...conditions, { source: start > 1 ? `^${source.slice(start)}` : source, wanted: true }];
}

/**
 * Whether JavaScript or RE2 can compile the pattern. RE2 adds the syntax that Python and Go servers use, such as `(?i)`
 * and `(?P<name>)`.
 */
export function isPattern(source: string): boolean {
  return (compileNative(source) ?? compileRe2(source)) !== undefined;
}

/** Matches in linear time where RE2 can. Backreferences and other lookarounds run in JavaScript, under the deadline. */
export function compilePattern(source: string, deadline: Deadline): TextTest {
  const what = `the pattern ${source.slice(0, 200)}`;
  const tests: TextTest[] = [];
  for (const { source: part, wanted } of conditionsOf(source)) {
    const machine = compileRe2(part);
    if (!machine) {
      const expression = compileNative(source);
      return (text) => deadline.run(what, text, () => (expression as RegExp).test(text));
    }
    const longest = QUICK_STEPS / machine.programSize();
    // An interrupted match could leave RE2's cache half written, so a match under the deadline compiles its own copy.
    const testCopy: TextTest = (text) => RE2JS.compile(machine.pattern()).test(text);
    tests.push((text) => (text.length <= longest ? machine.test(text) : deadline.run(what, text, testCopy)) === wanted);
  }
  return (text) => tests.every((test) => test(text));
}
