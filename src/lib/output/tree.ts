import { isObject, type JsonObject } from '../json.ts';

/** Takes the place of a value that could not be read, and says why. */
export class Flaw {
  /** Continues a sentence that starts with the field's name, as in "amount was cut off". */
  readonly reason: string;

  constructor(reason: string) {
    this.reason = reason;
  }
}

export const ABSENT = new Flaw('is not in the reply');
export const CUT = new Flaw('was cut off');
export const AMBIGUOUS = new Flaw('can be read in more than one way');
export const UNREADABLE = new Flaw('is not a JSON value');
export const CONTESTED = new Flaw('is given more than once, with different values');

/** An object as it was written. */
export class Fields extends Map<string, Tree> {
  /** Set if some members may be lacking. */
  flaw?: Flaw;
  /** Set if the reply's braces do not pair up: it ends with one too few just after this object, or one too many. */
  braces?: 'short' | 'spare';

  lacking(flaw: Flaw | undefined): this {
    this.flaw = flaw;
    return this;
  }
}

/** What was read from a reply, before it is checked against a schema. */
export type Tree = string | number | bigint | boolean | null | Flaw | Fields | Tree[];

/** Sets a key that may be `__proto__`. */
export function put(object: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Converts a tree to plain JSON, leaving out each `Flaw`. */
export function plain(tree: Tree): unknown {
  if (Array.isArray(tree)) return tree.filter((item) => !(item instanceof Flaw)).map(plain);
  if (!(tree instanceof Fields)) return tree;
  const object: JsonObject = {};
  for (const [key, value] of tree) if (!(value instanceof Flaw)) put(object, key, plain(value));
  return object;
}

export function treeOf(value: unknown): Tree {
  if (Array.isArray(value)) return value.map(treeOf);
  return isObject(value)
    ? new Fields(Object.entries(value).map(([key, held]) => [key, treeOf(held)]))
    : (value as Tree);
}

export function same(a: Tree | undefined, b: Tree | undefined): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => same(item, b[at]));
  if (!(a instanceof Fields && b instanceof Fields)) return a === b;
  return a.size === b.size && a.flaw === b.flaw && [...a].every(([key, value]) => same(value, b.get(key)));
}
