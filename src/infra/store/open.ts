import type { Kysely } from 'kysely';
import { isPostgresUrl } from '../../config/store-location.ts';
import { UNFINISHED } from './copy/tables.ts';
import type { Dialect } from './dialect.ts';
import type { Tables } from './tables.ts';

/** Loads only the driver that the location needs. */
export async function openDialect(location: string): Promise<Dialect> {
  return isPostgresUrl(location)
    ? (await import('./postgres/open.ts')).openPostgres(location)
    : (await import('./sqlite/open.ts')).openSqlite(location);
}

export async function isUnfinished(db: Kysely<Tables>): Promise<boolean> {
  return !!(await db.selectFrom('settings').select('name').where('name', '=', UNFINISHED).executeTakeFirst());
}
