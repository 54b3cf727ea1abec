import { type Kysely, sql } from 'kysely';
import { isPostgresUrl, shownLocation } from '../../../config/store-location.ts';
import { messageOf } from '../../../lib/errors.ts';
import type { Dialect } from '../dialect.ts';
import { type KnowledgeAdapter, openKnowledgeAdapter } from '../knowledge/adapters.ts';
import { migrate } from '../migrations.ts';
import { isUnfinished, openDialect } from '../open.ts';
import type { Tables } from '../tables.ts';
import { batchesOf } from './rows.ts';
import { COPIED, UNFINISHED } from './tables.ts';

type Table = keyof Tables;

async function versionOf(db: Kysely<Tables>): Promise<string> {
  const { rows } = await sql<{ name: string }>`select max(name) as name from taskward_migrations`.execute(db);
  return rows[0]?.name ?? '';
}

/**
 * Migrates the target to the original's version, and returns the tables to fill. The copy is upgraded when it is first
 * opened, as the original would be. Nothing is overwritten except the rows that an interrupted copy left.
 */
async function prepare(target: Dialect, version: string): Promise<Table[]> {
  const { db, now } = target;
  const tablesNow = async (): Promise<string[]> => (await db.introspection.getTables()).map(({ name }) => name);
  if ((await tablesNow()).includes('taskward_migrations') && (await versionOf(db)) > version)
    throw new Error('it was set up by a later version of Taskward than the original. Use a new database or file.');
  await migrate(target, version);
  const present = await tablesNow();
  const tables = COPIED.filter((table) => present.includes(table));
  if (await db.selectFrom('processes').select('id').where('alive_until', '>=', now).executeTakeFirst())
    throw new Error('a Taskward process is using it. Stop that first.');
  const mustBeEmpty = (await isUnfinished(db)) ? [] : tables.filter((table) => table !== 'settings');
  for (const table of mustBeEmpty) {
    if (await db.selectFrom(table).selectAll().limit(1).executeTakeFirst())
      throw new Error(`it is not empty (it has ${table}). Use a new database or file.`);
  }
  await db.transaction().execute(async (tx) => {
    for (const table of tables) await tx.deleteFrom(table).execute();
    await tx.insertInto('settings').values({ name: UNFINISHED, value: '' }).execute();
  });
  return tables;
}

async function copyTables(
  from: string,
  db: Kysely<Tables>,
  tables: Table[],
  target: Dialect,
  adapter: KnowledgeAdapter,
): Promise<number> {
  let copied = 0;
  for (const table of tables) {
    for await (const rows of batchesOf({ db, isPostgres: isPostgresUrl(from) }, table, adapter)) {
      const columns = Object.keys(rows[0] ?? {});
      await target.write([{ table, action: 'insert', key: columns.slice(0, 1), columns, rows }]);
      copied += rows.length;
    }
  }
  await target.db.deleteFrom('settings').where('name', '=', UNFINISHED).execute();
  return copied;
}

/** If `work` fails, puts `problem` in front of its error message. */
function withErrorPrefix<T>(problem: string, work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    throw new Error(`${problem}: ${messageOf(error)}`, { cause: error });
  });
}

/**
 * Copies a snapshot of a store into an empty store of either kind, and returns the number of rows.
 * The original is only read, and may be in use. No gateway starts on the copy until it is complete.
 */
export async function copyStore(from: string, to: string): Promise<number> {
  const unreadable = `${shownLocation(from)} cannot be read as a Taskward store`;
  const unusable = `${shownLocation(to)} cannot take the copy`;
  const opened: { close(): Promise<void> }[] = [];
  const closeLater = <T extends { close(): Promise<void> }>(resource: T): T => {
    opened.unshift(resource);
    return resource;
  };
  try {
    const source = closeLater(await withErrorPrefix(unreadable, openKnowledgeAdapter(from)));
    const version = await withErrorPrefix(unreadable, source.snapshot(versionOf));
    if (await source.snapshot(isUnfinished)) throw new Error(`${unreadable}: it is a copy that was interrupted.`);
    const target = closeLater(await withErrorPrefix(unusable, openDialect(to)));
    const tables = await withErrorPrefix(unusable, prepare(target, version));
    if (version !== (await versionOf(target.db)))
      throw new Error(`${unreadable}: it was written by a newer version of Taskward. Upgrade this one.`);
    const adapter = closeLater(await openKnowledgeAdapter(to));
    return await withErrorPrefix(
      'The copy was interrupted, and may be started again',
      source.snapshot((db) => copyTables(from, db, tables, target, adapter)),
    );
  } finally {
    for (const resource of opened) await resource.close();
  }
}
