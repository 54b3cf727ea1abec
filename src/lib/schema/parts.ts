import { isObject, type JsonObject } from '../json.ts';
import { referencedIn } from './references.ts';

/** The given schemas, and all that they include through local references and the keywords in `through`. */
export function partsOf(schemas: unknown[], root: JsonObject, through: readonly string[]): JsonObject[] {
  const parts: JsonObject[] = [];
  const add = (schema: unknown): void => {
    if (!isObject(schema) || parts.includes(schema)) return;
    parts.push(schema);
    add(referencedIn(root, schema.$ref));
    for (const keyword of through) if (schema[keyword]) [schema[keyword]].flat().forEach(add);
  };
  schemas.forEach(add);
  return parts;
}
