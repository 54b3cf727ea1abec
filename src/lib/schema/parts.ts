import { isObject, type JsonObject } from '../json.ts';

/** The given schemas, and all that they include through local references and the keywords in `through`. */
export function partsOf(schemas: unknown[], root: JsonObject, through: readonly string[]): JsonObject[] {
  const parts: JsonObject[] = [];
  const add = (schema: unknown): void => {
    if (!isObject(schema) || parts.includes(schema)) return;
    parts.push(schema);
    if (typeof schema.$ref === 'string' && schema.$ref.startsWith('#')) {
      const steps = schema.$ref.split('/').slice(1);
      add(steps.reduce<unknown>((node, step) => (isObject(node) ? node[step] : undefined), root));
    }
    for (const keyword of through) if (schema[keyword]) [schema[keyword]].flat().forEach(add);
  };
  schemas.forEach(add);
  return parts;
}
