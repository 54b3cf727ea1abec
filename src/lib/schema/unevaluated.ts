import type { JsonObject } from '../json.ts';
import type { Part, Trial } from './flatten.ts';

export interface PartChecker {
  parts: Part[];
  fits(part: number, value: unknown): boolean;
  matches(pattern: string, text: string): boolean;
}

/** A part and all that apply to the same value through it: its references, and the alternatives that the value fits. */
function applying(checker: PartChecker, start: Part, value: object): Set<Part> {
  const found = new Set([start]);
  const passed = (tried?: Trial): number[] => (tried && checker.fits(tried.trial, value) ? [tried.trial] : []);
  for (const part of found) {
    const indexes = [...(part.parts ?? []), ...[part.if, ...(part.anyOf ?? []), ...(part.oneOf ?? [])].flatMap(passed)];
    const branch = part.if && (passed(part.if).length > 0 ? part.then : part.else);
    const dependents = Object.entries(part.dependentSchemas ?? {}).filter(([name]) => Object.hasOwn(value, name));
    const inline = [branch, ...(part.allOf ?? []), ...dependents.map(([, dependent]) => dependent)];
    for (const next of [...indexes.map((index) => checker.parts[index]), ...inline]) if (next) found.add(next);
  }
  return found;
}

/**
 * The keys of the properties or items that no other keyword evaluates, and that do not fit `unevaluatedProperties` or
 * `unevaluatedItems`. Ajv's own tracking accepts some that the standard refuses, as beside `contains` or a failed `if`.
 */
export function invalidUnevaluatedKeys(checker: PartChecker, start: Part, value: object): string[] {
  const isList = Array.isArray(value);
  const keyword = isList ? 'unevaluatedItems' : 'unevaluatedProperties';
  const rest = start[keyword];
  if (!rest) return [];
  const parts = [...applying(checker, start, value)];
  const takesAll = (part: Part): boolean =>
    (isList ? 'items' : 'additionalProperties') in part || (part !== start && keyword in part);
  if (parts.some(takesAll)) return [];

  const takes = (
    { prefixItems = [], contains, properties = {}, patternProperties = {} }: Part,
    key: string,
  ): boolean =>
    isList
      ? Number(key) < prefixItems.length || (!!contains && checker.fits(contains.trial, value[Number(key)]))
      : Object.hasOwn(properties, key) ||
        Object.keys(patternProperties).some((pattern) => checker.matches(pattern, key));
  return Object.keys(value).filter(
    (key) => !parts.some((part) => takes(part, key)) && !checker.fits(rest.trial, (value as JsonObject)[key]),
  );
}
