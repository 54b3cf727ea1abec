import { isObject, type JsonObject } from '../../lib/json.ts';
import { partsOf } from '../../lib/schema/parts.ts';

const MARK = 'x-sensitive';

function isMarked(schema: JsonObject): boolean {
  return schema[MARK] === true || schema.writeOnly === true || schema.format === 'password';
}

function schemasOfChild(part: JsonObject, parent: object, key: string): unknown[] {
  if (Array.isArray(parent)) return [part.prefixItems, part.items].flat();
  const { properties, patternProperties, additionalProperties } = part;
  if (isObject(properties) && Object.hasOwn(properties, key)) return [properties[key]];
  return [additionalProperties, ...Object.values(isObject(patternProperties) ? patternProperties : {})];
}

/**
 * Calls `found` for each part of a value that its schema marks as sensitive. A mark in any branch of a union counts.
 */
export function findMarked(root: JsonObject, value: unknown, found: (node: unknown, field: string) => void): void {
  const visit = (schemas: unknown[], node: unknown, field: string): void => {
    const parts = partsOf(schemas, root, ['allOf', 'anyOf', 'oneOf', 'then', 'else']);
    if (parts.some(isMarked)) return found(node, field);
    if (parts.length === 0 || typeof node !== 'object' || node === null) return;
    for (const [key, child] of Object.entries(node)) {
      const own = parts.flatMap((part) => schemasOfChild(part, node, key));
      visit(own, child, Array.isArray(node) ? field : key);
    }
  };
  visit([root], value, '');
}
