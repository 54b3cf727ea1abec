import { isObject, type JsonObject } from '../../../lib/json.ts';

/** What a server may ask of a client through the gateway, and the features of each. */
const FEATURES = { elicitation: ['form', 'url'], sampling: ['context', 'tools'], roots: [] as string[] };
const KINDS = Object.entries(FEATURES);

/** Those of a client's capabilities that reach servers. The rest name things that the gateway does not carry. */
export function carried(declared: JsonObject): JsonObject {
  const capabilities: JsonObject = {};
  for (const [kind, features] of KINDS) {
    const given = declared[kind];
    if (isObject(given))
      capabilities[kind] = Object.fromEntries(features.filter((name) => given[name]).map((name) => [name, {}]));
  }
  return capabilities;
}

/** The capability that a server's request needs and the client lacks, if there is one. */
export function lacking(capabilities: JsonObject, method: string, params: JsonObject = {}): JsonObject | undefined {
  const kind = method.slice(0, method.indexOf('/'));
  const has = capabilities[kind];
  if (kind === 'elicitation' && params.mode === 'url')
    return isObject(has) && has.url ? undefined : { [kind]: { url: {} } };
  if (kind === 'sampling' && params.tools) return isObject(has) && has.tools ? undefined : { [kind]: { tools: {} } };
  if (!isObject(has)) return { [kind]: {} };
  // An empty `elicitation` means forms.
  if (kind === 'elicitation' && has.url && !has.form) return { [kind]: { form: {} } };
}
