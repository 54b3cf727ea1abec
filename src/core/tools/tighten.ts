import { canonicalJson, isObject, type JsonObject } from '../../lib/json.ts';
import { isNumeric } from '../../lib/schema/keywords.ts';

function combine(keyword: string, own: unknown, added: unknown): unknown {
  if (isNumeric(own) && isNumeric(added) && /^(exclusiveM|m)(in|ax)/.test(keyword)) {
    return /^(exclusiveM|m)in/.test(keyword) === own > added ? own : added;
  }
  if (Array.isArray(own) && Array.isArray(added)) {
    if (keyword === 'required' || keyword === 'allOf')
      return [...new Set<unknown>([...(own as unknown[]), ...(added as unknown[])])];
    const offered = new Set(own.map(canonicalJson));
    if (keyword === 'enum') return added.filter((value) => offered.has(canonicalJson(value)));
  }
  if (!isObject(own) || !isObject(added)) return own === false && keyword !== 'uniqueItems' ? own : added;
  if (keyword === 'items') return tighten(own, added);
  if (keyword === 'properties')
    return merge(own, added, (_name, a, b) => (isObject(a) && isObject(b) ? tighten(a, b) : b));
  return keyword === '$defs' || keyword === 'definitions' ? { ...added, ...own } : added;
}

function merge(own: JsonObject, added: JsonObject, both: typeof combine): JsonObject {
  const merged = Object.entries(added).map(
    ([key, value]) => [key, Object.hasOwn(own, key) ? both(key, own[key], value) : value] as const,
  );
  return { ...own, ...Object.fromEntries(merged) };
}

/**
 * One schema that shows a model what two ask for, since several model APIs refuse an `allOf` at the root.
 * It is only shown: values are checked against each of the two.
 */
export function tighten(own: JsonObject, added: JsonObject): JsonObject {
  const merged = merge(own, added, combine);
  if (!isObject(merged.properties)) return merged;
  const closed = [own, added].filter((schema) => schema.additionalProperties === false && !schema.patternProperties);
  const usable = Object.entries(merged.properties).filter(
    ([name, schema]) => schema !== false && closed.every(({ properties }) => Object.hasOwn(properties ?? {}, name)),
  );
  return {
    ...merged,
    properties: Object.fromEntries(usable.map(([name, schema]) => [name, schema === true ? {} : schema])),
  };
}
