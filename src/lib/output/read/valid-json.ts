import { mayRound } from '../../json-text.ts';
import { type JsonObject, MAX_DEPTH } from '../../json.ts';
import { Fields, type Tree } from '../tree.ts';
import { hasUnsureEscape } from './escapes.ts';

const OPENS_CLEANLY = /^(?:\[\s*)*(?:\{\s*"|["\d])/;

/** An upper bound on the number of keys in JSON text: the colons that follow a quote or white space. */
function colonsAfterQuotes(json: string): number {
  let count = 0;
  for (let colon = json.indexOf(':'); colon >= 0; colon = json.indexOf(':', colon + 1))
    if (json.charCodeAt(colon - 1) <= 34) count++;
  return count;
}

/**
 * The fast path for the usual reply, which is valid JSON from `start` to the last bracket. Returns undefined wherever
 * `JSON.parse` may have lost something: a repeated key, a long number or a backslash.
 */
export function readValidJson(text: string, start: number): { tree: Tree; end: number } | undefined {
  const end = text.lastIndexOf(text[start] === '{' ? '}' : ']') + 1;
  const json = text.slice(start, end);
  if (!OPENS_CLEANLY.test(json.slice(0, 100)) || /["”']\s*[,}\]]|^["']/.test(text.slice(end, end + 300))) return;
  if (/[\u200b\u2060\ufeff]/.test(json) || hasUnsureEscape(json) || mayRound(json)) return;
  let keys = 0;
  const treeOf = (value: unknown, depth: number): Tree => {
    if (depth > MAX_DEPTH) throw new RangeError();
    if (typeof value !== 'object' || value === null) return value as Tree;
    if (Array.isArray(value)) return value.map((item) => treeOf(item, depth + 1));
    const fields = new Fields();
    for (const key of Object.keys(value)) fields.set(key, treeOf((value as JsonObject)[key], depth + 1));
    keys += fields.size;
    return fields;
  };
  try {
    const tree = treeOf(JSON.parse(json), 1);
    return keys === colonsAfterQuotes(json) ? { tree, end } : undefined;
  } catch {
    return undefined;
  }
}
