import { type Kysely, sql } from 'kysely';
import { isPostgresUrl } from '../../config/store-location.ts';
import { UNFINISHED } from './copy/tables.ts';
import type { Dialect } from './dialect.ts';
import type { Tables } from './tables.ts';

/** `SQL_ASCII` converts nothing, so it keeps the bytes of UTF-8 as they are. */
const ENCODINGS_FOR_ALL_TEXT = ['UTF8', 'SQL_ASCII'];

/** In any other encoding, the first text from another script would fail its write, which may be a call's receipt. */
async function requireAllText(db: Kysely<Tables>): Promise<void> {
  const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(db);
  const encoding = rows[0]!.server_encoding;
  if (ENCODINGS_FOR_ALL_TEXT.includes(encoding)) return;
  throw new Error(
    `its encoding is ${encoding}, which cannot hold all text. Use a database that is made with: create database NAME encoding 'UTF8' locale 'C' template template0. If this one has data, run \`taskward store backup FILE\` on it, and \`taskward store restore FILE\` on the new one.`,
  );
}

/** Loads only the driver that the location needs. */
export async function openDialect(location: string): Promise<Dialect> {
  if (!isPostgresUrl(location)) return (await import('./sqlite/open.ts')).openSqlite(location);
  const dialect = (await import('./postgres/open.ts')).openPostgres(location);
  await requireAllText(dialect.db).catch(async (error: unknown) => {
    await dialect.close();
    throw error;
  });
  return dialect;
}

export async function isUnfinished(db: Kysely<Tables>): Promise<boolean> {
  return !!(await db.selectFrom('settings').select('name').where('name', '=', UNFINISHED).executeTakeFirst());
}
