import { type Kysely, sql } from 'kysely';
import { isPostgresUrl } from '../../config/store-location.ts';
import { UNFINISHED } from './copy/tables.ts';
import type { Dialect } from './dialect.ts';
import type { Tables } from './tables.ts';

/** `SQL_ASCII` converts nothing, so it keeps the bytes of UTF-8 as they are. */
const ENCODINGS_FOR_ALL_TEXT = ['UTF8', 'SQL_ASCII'];

/**
 * In any other encoding, the first text from another script would fail its write, which may be a call's receipt. No
 * store is made in such a database. One that is already there must still open, so it only gets a warning.
 */
async function checkEncoding(db: Kysely<Tables>): Promise<string | undefined> {
  const { rows } = await sql<{ encoding: string; store: string | null }>`
    select current_setting('server_encoding') as encoding, to_regclass('taskward_migrations') as store`.execute(db);
  const { encoding, store } = rows[0]!;
  if (ENCODINGS_FOR_ALL_TEXT.includes(encoding)) return;
  const problem = `encoding is ${encoding}, which cannot hold all text. Use a database that is made with: create database NAME encoding 'UTF8' locale 'C' template template0.`;
  if (!store) throw new Error(`its ${problem}`);
  return `The store's ${problem} Run \`taskward store backup FILE\` on this one, and \`taskward store restore FILE\` on the new one.`;
}

/** Loads only the driver that the location needs. */
export async function openDialect(location: string): Promise<Dialect> {
  if (!isPostgresUrl(location)) return (await import('./sqlite/open.ts')).openSqlite(location);
  const dialect = (await import('./postgres/open.ts')).openPostgres(location);
  const warning = await checkEncoding(dialect.db).catch(async (error: unknown) => {
    await dialect.close();
    throw error;
  });
  return warning ? { ...dialect, warning: `${warning} ${dialect.warning ?? ''}`.trim() } : dialect;
}

export async function isUnfinished(db: Kysely<Tables>): Promise<boolean> {
  return !!(await db.selectFrom('settings').select('name').where('name', '=', UNFINISHED).executeTakeFirst());
}
