import { hasSqlDetails, loadModule, parseSync, scanSync } from 'libpg-query';
import type { ColumnRef, FuncCall, Node, RangeFunction, RangeVar, RawStmt, WithClause } from 'libpg-query';
import { messageOf } from '../../../../lib/errors.ts';
import type { JsonObject } from '../../../../lib/json.ts';
import { POSTGRES_FUNCTIONS } from './functions.ts';
import {
  type SqlDialectParser,
  LOCKS_ROWS,
  NOT_A_QUERY,
  NOT_ONE_STATEMENT,
  QueryRefused,
  QueryReferences,
  type CteScope,
  SELECTS_INTO,
  walk,
  within,
} from './references.ts';

/** For each `f`, the names in `f.name` that would not be harmless as functions. */
type FieldAccesses = Map<string, Set<string>>;

/** The columns that harmless functions return under names of their own. */
const KNOWN_COLUMNS = ['key', 'value', 'ordinality'];

function words(nodes: Node[] = []): string[] {
  return nodes.flatMap((node) => ('String' in node ? (node.String.sval ?? '') : []));
}

function functionName(nodes: Node[] | undefined): string {
  const parts = words(nodes);
  return (parts[0] === 'pg_catalog' && parts.length === 2 ? parts.slice(1) : parts).join('.');
}

/** Without RECURSIVE an expression sees only those before it, and its own name is the real table's. */
function scopesOf({ withClause, ...rest }: JsonObject, scope: CteScope): [unknown, CteScope][] {
  const { ctes = [], recursive } = withClause as WithClause;
  const names = ctes.map((cte) => ('CommonTableExpr' in cte ? (cte.CommonTableExpr.ctename ?? '') : ''));
  const bodies = ctes.map((cte, index): [unknown, CteScope] => [
    cte,
    within(scope, names, recursive ? undefined : index),
  ]);
  return [...bodies, [rest, within(scope, names)]];
}

/** Where `f` stands for a function's one result, `f.name` calls `name(f)` unless it is a column. */
function callsThrough({ alias, coldeflist, functions = [] }: RangeFunction, accesses: FieldAccesses): string[] {
  const call = functions[0] && 'List' in functions[0] ? functions[0].List.items?.[0] : undefined;
  const called = call && 'FuncCall' in call ? words(call.FuncCall.funcname).at(-1) : undefined;
  const table = alias?.aliasname ?? called;
  if (table === undefined) throw new QueryRefused('has an expression in FROM that needs an alias');
  if (coldeflist) return [];
  const columns = new Set([table, ...KNOWN_COLUMNS, ...words(alias?.colnames)]);
  for (const name of accesses.get(table) ?? []) if (!columns.has(name)) return [name];
  return [];
}

function statementsIn(text: string): RawStmt[] {
  try {
    return parseSync(text).stmts ?? [];
  } catch (error) {
    if (!hasSqlDetails(error)) throw error;
    throw new QueryRefused(`is not valid PostgreSQL: ${messageOf(error)}`);
  }
}

/**
 * With `standard_conforming_strings` off, a backslash escapes a quote, and what looks like a string may be code.
 * Such a string is safe only if the query is then a syntax error, as it is after the usual `ESCAPE '\'`.
 */
function dependsOnEscapes(text: string): boolean {
  if (!text.includes("\\'")) return false;
  const first = scanSync(text).tokens.find((token) => /^'(?:[^\\]|\\[^'])*\\'/.test(token.text));
  if (!first) return false;
  const bytes = Buffer.from(text);
  const after = bytes.toString('utf8', first.end);
  // Any later backslash before a quote could pair the quotes up again.
  if (after.includes("\\'")) return true;
  try {
    return statementsIn(`${bytes.toString('utf8', 0, first.start)} E${first.text}${after}`).length > 0;
  } catch (error) {
    return !(error instanceof QueryRefused && error.message.includes('unterminated quoted string'));
  }
}

function read(text: string): QueryReferences {
  const statements = statementsIn(text);
  if (statements.length !== 1) throw new QueryRefused(NOT_ONE_STATEMENT);
  if (dependsOnEscapes(text))
    throw new QueryRefused(
      "has a backslash before a quote, which servers read in two ways; write E'\\\\' for a backslash",
    );
  const references = new QueryReferences();
  const ranges: RangeFunction[] = [];
  const accesses: FieldAccesses = new Map();

  walk(statements, (node, scope) => {
    for (const [kind, value] of Object.entries(node)) {
      if (kind.endsWith('Stmt') && kind !== 'SelectStmt' && kind !== 'ExplainStmt') throw new QueryRefused(NOT_A_QUERY);
      if (kind === 'intoClause') throw new QueryRefused(SELECTS_INTO);
      if (kind === 'lockingClause') throw new QueryRefused(LOCKS_ROWS);
      if (kind === 'FuncCall') references.functions.push(functionName((value as FuncCall).funcname));
      if (kind === 'RangeFunction') ranges.push(value as RangeFunction);
      if (kind === 'ColumnRef') {
        const [owner = '', name] = words((value as ColumnRef).fields).slice(-2);
        if (name && !POSTGRES_FUNCTIONS.has(name))
          accesses.set(owner, (accesses.get(owner) ?? new Set<string>()).add(name));
      }
      if (kind === 'RangeVar') {
        const { catalogname, schemaname, relname } = value as RangeVar;
        const name = [catalogname, schemaname, relname].filter((part) => part !== undefined);
        references.reads(name, scope);
      }
      // `(x).name` is another way to write `name(x)`.
      if (kind === 'indirection')
        references.functions.push(...words(value as Node[]).filter((name) => !KNOWN_COLUMNS.includes(name)));
    }
    if (node.withClause) return scopesOf(node, scope);
  });
  for (const range of ranges) references.functions.push(...callsThrough(range, accesses));
  return references;
}

export async function load(): Promise<SqlDialectParser> {
  await loadModule();
  return { read, harmless: POSTGRES_FUNCTIONS, defaultSchema: 'public' };
}
