import { init, parse } from '@guanmingchiu/sqlparser-ts';
import { messageOf } from '../../../../lib/errors.ts';
import { isObject, type JsonObject } from '../../../../lib/json.ts';
import { MYSQL_FUNCTIONS } from './functions.ts';
import { plainSpelling } from './mysql-text.ts';
import {
  type SqlDialectParser,
  LOCKS_ROWS,
  NOT_A_QUERY,
  NOT_ONE_STATEMENT,
  QueryRefused,
  QueryReferences,
  type CteScope,
  walk,
  within,
} from './references.ts';

interface Identifier {
  value: string;
  quote_style?: string | null;
}

interface Named {
  name: { Identifier: Identifier }[];
  args?: unknown;
}

interface With {
  recursive: boolean;
  cte_tables: { alias: { name: Identifier } }[];
}

/** The parser knows many dialects. These are the kinds of query body and of FROM item that are understood here. */
const BODIES = ['Select', 'Query', 'SetOperation', 'Values'];
const RELATIONS = ['Table', 'Derived', 'NestedJoin', 'JsonTable'];

function isOneOf(kinds: string[], node: unknown): boolean {
  return isObject(node) && kinds.some((kind) => kind in node);
}

/** A name that is quoted or has a schema may be a stored function's, so it keeps what sets it apart. */
function functionName({ name }: Named): string {
  return name
    .map(({ Identifier: { value, quote_style } }) => (quote_style ? `\`${value}\`` : value.toLowerCase()))
    .join('.');
}

/**
 * An expression sees those before it, and under RECURSIVE itself. It is not taken to see those of an outer query,
 * since MariaDB may read the real table of that name.
 */
function scopesOf({ with: clause, ...rest }: JsonObject, scope: CteScope): [unknown, CteScope][] {
  const { cte_tables, recursive } = clause as With;
  const names = cte_tables.map(({ alias }) => alias.name.value);
  const bodies = cte_tables.map((cte, index): [unknown, CteScope] => [
    cte,
    within(() => false, names, recursive ? index + 1 : index),
  ]);
  return [...bodies, [rest, within(scope, names)]];
}

function statementsIn(text: string): JsonObject[] {
  const plain = plainSpelling(text);
  try {
    return parse(plain, 'mysql') as unknown as JsonObject[];
  } catch (error) {
    const cause = messageOf(error).replace(/^sql parser error: | at Line: .*/g, '');
    throw new QueryRefused(`is not MySQL that the guard can read: ${cause}`);
  }
}

function read(text: string): QueryReferences {
  const [first, ...others] = statementsIn(text);
  if (!first || others.length > 0) throw new QueryRefused(NOT_ONE_STATEMENT);
  const statement = isObject(first.Explain) ? first.Explain.statement : first;
  if (!isOneOf(['Query'], statement)) throw new QueryRefused(NOT_A_QUERY);

  const references = new QueryReferences();
  walk(statement, (node, scope) => {
    const bodies = isObject(node.SetOperation) ? [node.SetOperation.left, node.SetOperation.right] : [node.body];
    if (bodies.some((body) => body && !isOneOf(BODIES, body))) throw new QueryRefused(NOT_A_QUERY);
    if (Array.isArray(node.locks) && node.locks.length > 0) throw new QueryRefused(LOCKS_ROWS);
    if (node.relation && !isOneOf(RELATIONS, node.relation))
      throw new QueryRefused('has a FROM item that is not MySQL');
    if (node.Function) references.functions.push(functionName(node.Function as Named));
    if (node.Table) {
      const table = node.Table as Named;
      const parts = table.name.map(({ Identifier }) => Identifier.value);
      if (table.args) references.functions.push(functionName(table));
      else if (functionName(table) !== 'dual') references.reads(parts, scope);
    }
    if (node.with) return scopesOf(node, scope);
  });
  return references;
}

export async function load(): Promise<SqlDialectParser> {
  await init();
  return { read, harmless: MYSQL_FUNCTIONS };
}
