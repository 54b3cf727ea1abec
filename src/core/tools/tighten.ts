import { canonicalJson, isObject, type JsonObject } from '../../lib/json.ts';
import { isNumeric } from '../../lib/schema/keywords.ts';

/** The value of a keyword that both schemas have. */
function combine(keyword: string, own: unknown, added: unknown): unknown {
  if (isNumeric(own) && isNumeric(added) && /^(exclusiveM|m)(in|ax)/.test(keyword)) {
    const isLowerBound = /^(exclusiveM|m)in/.test(keyword);
    const ownIsStricter = isLowerBound ? own > added : own <= added;
    return ownIsStricter ? own : added;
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

function merge(own: JsonObject, added: JsonObject, onClash: typeof combine): JsonObject {
  const merged = Object.entries(added).map(
    ([key, value]) => [key, Object.hasOwn(own, key) ? onClash(key, own[key], value) : value] as const,
  );
  return { ...own, ...Object.fromEntries(merged) };
}

/**
 * Merges two schemas into one to show to a model, since several model APIs refuse an `allOf` at the root.
 * The result is only shown: values are checked against each of the two.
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
