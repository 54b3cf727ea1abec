import { isObject, type JsonObject } from '../json.ts';

const KNOWN =
  /^https?:\/\/(json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema|spec\.openapis\.org\/oas\/3\.1\/dialect\/base)#?$/;

export function isKnownDialect(uri: unknown): boolean {
  return typeof uri === 'string' && KNOWN.test(uri);
}

/**
 * Rewrites one level of a schema in the 2020-12 dialect. No older form means anything else in 2020-12, so each is
 * accepted whatever `$schema` says. Many servers write draft-07 or OpenAPI 3.0 without declaring it.
 */
export function inCurrentDialect(schema: JsonObject): JsonObject {
  const { dependencies, additionalItems, nullable, ...current } = schema;
  if (Array.isArray(current.items)) {
    current.prefixItems = current.items;
    current.items = additionalItems;
  }
  for (const [exclusive, inclusive] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (typeof current[exclusive] === 'boolean')
      current[exclusive] = current[exclusive] ? current[inclusive] : undefined;
  }
  if (nullable === true && current.type !== undefined) current.type = [current.type, 'null'].flat();
  if (isObject(dependencies)) {
    const all = Object.entries(dependencies);
    const both = (newer: unknown, older: [string, unknown][]): JsonObject => ({
      ...Object.fromEntries(older),
      ...(newer as JsonObject),
    });
    current.dependentRequired = both(
      current.dependentRequired,
      all.filter(([, held]) => Array.isArray(held)),
    );
    current.dependentSchemas = both(
      current.dependentSchemas,
      all.filter(([, held]) => !Array.isArray(held)),
    );
  }
  return current;
}
