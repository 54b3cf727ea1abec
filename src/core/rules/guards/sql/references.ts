import { isObject, type JsonObject } from '../../../../lib/json.ts';

/** Why a query may not run, worded to follow the argument's name. */
export class QueryRefused extends Error {}

export const NOT_ONE_STATEMENT = 'must be exactly one statement';
export const NOT_A_QUERY = 'may only read: every part of it must be a SELECT';
export const SELECTS_INTO = 'uses SELECT INTO, which writes';
export const LOCKS_ROWS = 'has a locking clause';

/** The names of the common table expressions that a part of a query can see. */
export type CteScope = (name: string) => boolean;

/** What a query that only selects refers to. A name is its parts, as in `['sales', 'orders']`. */
export class QueryReferences {
  readonly tables: string[][] = [];
  readonly functions: string[] = [];

  reads(name: string[], scope: CteScope): void {
    if (name.length > 1 || !scope(name[0] ?? '')) this.tables.push(name);
  }
}

export interface SqlDialectParser {
  /** Throws an `Objection` unless the text is one statement that only selects. */
  read(text: string): QueryReferences;
  harmless: Set<string>;
  /** Where the engine looks for a table that is named without a schema. */
  defaultSchema?: string;
  /** Set where the engine ignores the case of table names. */
  foldCase?: (name: string) => string;
}

/** A scope that also holds the first `count` of `names`. */
export function within(outer: CteScope, names: string[], count = names.length): CteScope {
  return (name) => {
    const index = names.indexOf(name);
    return (index >= 0 && index < count) || outer(name);
  };
}

/**
 * Shows `visit` every object in a syntax tree, so that nothing can hide in a kind of node that nobody thought of.
 * `visit` may return the children to go on with, each with its scope; otherwise all of them inherit this one.
 */
export function walk(
  tree: unknown,
  visit: (node: JsonObject, scope: CteScope) => [unknown, CteScope][] | undefined,
): void {
  const pending: [unknown, CteScope][] = [[tree, () => false]];
  for (const [node, scope] of pending) {
    const chosen = isObject(node) ? visit(node, scope) : undefined;
    if (chosen) pending.push(...chosen);
    else for (const child of Object.values(node ?? {})) if (typeof child === 'object') pending.push([child, scope]);
  }
}
