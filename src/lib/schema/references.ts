import { pointerSteps } from '../json-pointer.ts';
import { isObject, type JsonObject } from '../json.ts';
import { subschemasOf } from './keywords.ts';

/** A schema resource: a schema with a URI of its own, and the anchors inside it. */
export interface Resource {
  uri: string;
  root: JsonObject;
  anchors: Map<string, JsonObject>;
  /** `$recursiveAnchor` is the one with the empty name. */
  dynamicAnchors: Map<string, JsonObject>;
}

export interface SchemaLocation {
  schema: unknown;
  resource: Resource;
}

const NO_ADDRESS = 'schema://local/';

function parse(reference: string, base: string): { uri: string; fragment: string } | undefined {
  try {
    if (reference.startsWith('#')) return { uri: base, fragment: decodeURIComponent(reference.slice(1)) };
    const { href, hash } = new URL(reference, base);
    return { uri: href.replace(/#.*/, ''), fragment: decodeURIComponent(hash.slice(1)) };
  } catch {
    return undefined;
  }
}

/** Finds what references point at, within one document. Nothing is fetched, and no `$id` is known outside it. */
export class ReferenceResolver {
  readonly root: Resource;
  readonly #byUri = new Map<string, Resource>();
  readonly #byRoot = new Map<unknown, Resource>();
  readonly #draft: string | undefined;

  constructor(document: JsonObject) {
    this.#draft = typeof document.$schema === 'string' ? /draft-0\d/.exec(document.$schema)?.[0] : undefined;
    this.root = this.#index(document);
  }

  /** The resource that starts at this schema, if one does. */
  startingAt(schema: unknown): Resource | undefined {
    return this.#byRoot.get(schema);
  }

  resolve(reference: string, from: Resource): (SchemaLocation & { fragment: string }) | undefined {
    const { uri = '', fragment = '' } = parse(reference, from.uri) ?? {};
    let resource = uri === from.uri ? from : this.#byUri.get(uri);
    if (!resource) return;
    const isPointer = fragment === '' || fragment.startsWith('/');
    let schema: unknown = isPointer ? resource.root : resource.anchors.get(fragment);
    for (const key of isPointer ? pointerSteps(fragment) : []) {
      schema = schema && Object.hasOwn(schema, key) ? (schema as JsonObject)[key] : undefined;
      resource = this.#byRoot.get(schema) ?? resource;
    }
    return isObject(schema) || typeof schema === 'boolean' ? { schema, resource, fragment } : undefined;
  }

  #index(schema: JsonObject, outer?: Resource): Resource {
    // Up to draft-07, an `$id` beside a `$ref` is ignored.
    const id = this.#draft && outer && '$ref' in schema ? undefined : schema[this.#draft === 'draft-04' ? 'id' : '$id'];
    const base = outer?.uri ?? NO_ADDRESS;
    const { uri = base, fragment = '' } = (typeof id === 'string' && parse(id, base)) || {};
    let resource = outer;
    if (!resource || uri !== base) {
      resource = { uri, root: schema, anchors: new Map(), dynamicAnchors: new Map() };
      this.#byRoot.set(schema, resource);
      this.#byUri.set(uri, resource);
    }
    const { $anchor, $dynamicAnchor, $recursiveAnchor } = schema;
    for (const name of [fragment, $anchor, $dynamicAnchor]) {
      if (name && typeof name === 'string') resource.anchors.set(name, schema);
    }
    if (typeof $dynamicAnchor === 'string') resource.dynamicAnchors.set($dynamicAnchor, schema);
    if ($recursiveAnchor === true && resource.root === schema) resource.dynamicAnchors.set('', schema);
    for (const [, child] of subschemasOf(schema)) this.#index(child, resource);
    return resource;
  }
}

const resolvers = new WeakMap<JsonObject, ReferenceResolver>();

/** What a `$ref` in a schema points at, whether by an escaped pointer, an anchor or an `$id`. */
export function referencedIn(root: JsonObject, reference: unknown): unknown {
  if (typeof reference !== 'string') return undefined;
  const resolver = resolvers.get(root) ?? new ReferenceResolver(root);
  resolvers.set(root, resolver);
  return resolver.resolve(reference, resolver.root)?.schema;
}
