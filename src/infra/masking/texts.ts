import { isObject, type JsonObject } from '../../lib/json.ts';
import { SECRET_WORDS } from './field-names.ts';

type Path = readonly (string | number)[];

/** In `api_key: {name, value}`, the name is only a label. */
const SECRET_OBJECT = new RegExp(`(?:${SECRET_WORDS})$`, 'i');

/** Whether a member is base64 in an MCP content block. A change to it would only break the image or the file. */
export function isBinary(parent: JsonObject, key: string): boolean {
  return key === 'data' ? parent.type === 'image' || parent.type === 'audio' : key === 'blob' && 'uri' in parent;
}

/**
 * The name that a member goes by. That of a `value` is beside it, as in `{name, value}` or `{OutputKey, OutputValue}`,
 * or else it is that of the object, as in `password: {value}`.
 */
export function nameOf(parent: JsonObject, key: string, parentName: string): string {
  if (key !== 'value' && !key.endsWith('Value')) return key;
  const prefix = key.slice(0, -'value'.length);
  const name = key === 'value' ? (parent.name ?? parent.key) : (parent[`${prefix}Name`] ?? parent[`${prefix}Key`]);
  if (typeof name === 'string' && !name.includes(' ') && !SECRET_OBJECT.test(parentName)) return name;
  return prefix ? key : parentName;
}

/** Visits the texts in a JSON value: its strings, each with the name that it goes by, and its keys, with none. */
export function forEachText(value: unknown, visit: (text: string, field?: string) => void, field = ''): void {
  if (typeof value === 'string') visit(value, field);
  else if (Array.isArray(value)) for (const item of value) forEachText(item, visit, field);
  else if (isObject(value)) {
    for (const key in value) {
      visit(key);
      if (!isBinary(value, key)) forEachText(value[key], visit, nameOf(value, key, field));
    }
  }
}

/** Changes those texts. Only what changes is copied, so the value itself comes back if nothing does. */
export function mapTexts<T>(value: T, change: (text: string, field: string | undefined, path: Path) => string): T {
  const path: (string | number)[] = [];
  const visitChild = (child: unknown, key: string | number, field: string): unknown => {
    path.push(key);
    const changed = visit(child, field);
    path.pop();
    return changed;
  };
  const visit = (node: unknown, field: string): unknown => {
    if (typeof node === 'string') return change(node, field, path);
    if (Array.isArray(node)) {
      const items = node.map((item, index) => visitChild(item, index, field));
      return items.every((item, index) => item === node[index]) ? node : items;
    }
    if (!isObject(node)) return node;
    const keys = Object.keys(node);
    let entries: [string, unknown][] | undefined;
    keys.forEach((key, index) => {
      const name = change(key, undefined, path);
      const child = isBinary(node, key) ? node[key] : visitChild(node[key], key, key);
      if (name !== key || child !== node[key]) (entries ??= Object.entries(node))[index] = [name, child];
    });
    return entries ? Object.fromEntries(entries) : node;
  };
  return visit(value, '') as T;
}
