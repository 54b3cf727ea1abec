import { type JsonObject, stringifyJson } from '../json.ts';
import type { Issue } from '../zod-parsing.ts';
import { subschemasOf } from './keywords.ts';
import { shorten } from './messages.ts';
import { isPattern } from './pattern.ts';
import { compileSchema } from './validate.ts';

const NEEDED = 3;
const LISTS = [
  { keyword: 'examples', shouldMatch: true, that: 'match it' },
  { keyword: 'counterexamples', shouldMatch: false, that: 'do not match it' },
];

function testPattern(schema: JsonObject, path: PropertyKey[]): Issue[] {
  const check = compileSchema({ pattern: schema.pattern });
  return LISTS.flatMap(({ keyword, shouldMatch, that }) => {
    const given: unknown[] = Array.isArray(schema[keyword]) ? schema[keyword] : [];
    const wrong = given.flatMap((example, index) => {
      if (typeof example !== 'string' || (check(example).length === 0) === shouldMatch) return [];
      const verdict = shouldMatch ? 'does not match the pattern' : 'matches the pattern, but should not';
      return { path: [...path, keyword, index], message: `${shorten(stringifyJson(example), 80)} ${verdict}.` };
    });
    const count = new Set(given.filter((example) => typeof example === 'string')).size;
    const message = `a pattern needs ${NEEDED} different texts under "${keyword}" that ${that}, and has ${count}.`;
    return count < NEEDED ? [{ path: [...path, 'pattern'], message }, ...wrong] : wrong;
  });
}

/** Runs each `pattern` of a valid schema on the `examples` and `counterexamples` beside it. */
export function checkExamples(schema: JsonObject, path: PropertyKey[]): Issue[] {
  const inner = subschemasOf(schema).flatMap(([steps, child]) => checkExamples(child, [...path, ...steps]));
  return typeof schema.pattern === 'string' && isPattern(schema.pattern)
    ? [...testPattern(schema, path), ...inner]
    : inner;
}
