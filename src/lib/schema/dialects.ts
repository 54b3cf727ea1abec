import { isObject, type JsonObject } from '../json.ts';

const KNOWN =
  /^https?:\/\/(json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema|spec\.openapis\.org\/oas\/3\.1\/dialect\/base)#?$/;

export function isKnownDialect(uri: unknown): boolean {
  return typeof uri === 'string' && KNOWN.test(uri);
}

/**
 * One level of a schema in the words of 2020-12. Each older spelling is one that 2020-12 gives no other meaning, so it
 * is read wherever it stands: many servers write draft-07 or OpenAPI 3.0 and declare nothing.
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
