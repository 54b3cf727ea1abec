import type { SqlDialect } from '../../../../config/guards.ts';
import type { Guard } from '../guard.ts';
import { type SqlDialectParser, QueryRefused } from './references.ts';

/** Parsing holds up every other call, so its length is bounded. */
const MAX_LENGTH = 65_536;

const DIALECTS = {
  postgres: { title: 'PostgreSQL', module: () => import('./postgres.ts') },
  mysql: { title: 'MySQL', module: () => import('./mysql.ts') },
  sqlite: { title: 'SQLite', module: () => import('./sqlite.ts') },
};

/** `schema.*` needs the schema spelled out, since a bare name may be found in any schema on the search path. */
function isListed(name: string[], tables: string[], { defaultSchema, foldCase = String }: SqlDialectParser): boolean {
  const [table, schema, database] = name.toReversed();
  if (database !== undefined) return false;
  return tables.some((entry) => {
    const [listedTable, listedSchema = defaultSchema] = foldCase(entry).split('.').reverse();
    if (listedTable === '*') return schema === listedSchema;
    return table === listedTable && (schema ?? defaultSchema) === listedSchema;
  });
}

function some(names: string[]): string {
  return [...new Set(names)].slice(0, 10).join(', ');
}

function violationIn(text: string, dialect: SqlDialectParser, tables: string[] | undefined): string | undefined {
  if (text.length > MAX_LENGTH) return `is longer than ${MAX_LENGTH} characters`;
  // A parser written in C stops at a NUL, and a driver may not.
  if (/[\0\p{Cs}]/u.test(text)) return 'holds a NUL or half a character';
  if (text.trim() === '') return 'is empty';
  try {
    const references = dialect.read(text);
    const unknown = references.functions.filter((name) => !dialect.harmless.has(name));
    if (unknown.length > 0) return `calls a function that is not known to be harmless: ${some(unknown)}`;
    const unlisted = references.tables.filter((name) => tables && !isListed(name, tables, dialect));
    if (unlisted.length > 0)
      return `reads a table that is not allowed: ${some(unlisted.map((name) => name.join('.')))}`;
  } catch (error) {
    return error instanceof QueryRefused ? error.message : 'is too deeply nested or too odd to be checked';
  }
}

/** Lets through one query that only reads, and only from `tables` if those are given. */
export function sqlGuard(name: SqlDialect, tables: string[] | undefined): Guard {
  const { title, module } = DIALECTS[name];
  const from = tables ? ` It may read these tables, named as here: ${tables.join(', ')}.` : '';
  let dialect: SqlDialectParser | undefined;
  const guard: Guard = {
    hint: `Send one ${title} SELECT that changes and locks nothing and uses only ordinary built-in functions.${from}`,
    violation: (text) => violationIn(text, dialect as SqlDialectParser, tables),
    loading: async () => {
      dialect = await (await module()).load();
      guard.loading = undefined;
    },
  };
  return guard;
}
