import { closeSync, existsSync, mkdirSync, openSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import Database from 'better-sqlite3';
import { Kysely, SqliteAdapter, SqliteDialect, sql } from 'kysely';
import { type BulkWrite, onConflict } from './changes.ts';
import type { Dialect } from './dialect.ts';
import type { Tables } from './tables.ts';

/** A wait for another program's lock blocks the event loop, so it is short. */
const BUSY_TIMEOUT_MS = 500;

/** SQLite does roll back DDL, which keeps a migration whole when the process is killed in it. */
class TransactionalDdl extends SqliteDialect {
  override createAdapter(): SqliteAdapter {
    return Object.defineProperty(new SqliteAdapter(), 'supportsTransactionalDdl', { value: true });
  }
}

/** Holds an OS lock on a file beside the store. It goes with the process, and leaves the store open to readers. */
function lockOutOthers(file: string): Database.Database {
  const lock = new Database(`${realpathSync(file)}.lock`, { timeout: 2000 });
  try {
    return lock.exec('pragma journal_mode = memory; begin exclusive');
  } catch (error) {
    lock.close();
    if (!hasCode(error, 'SQLITE_BUSY')) throw error;
    throw new Error('another Taskward process is using it. SQLite serves one process; use PostgreSQL for more.', {
      cause: error,
    });
  }
}

function hasCode(error: unknown, code: string): boolean {
  return error instanceof Database.SqliteError && error.code.startsWith(code);
}

function statementFor(write: BulkWrite): string {
  const { table, action, columns } = write;
  if (action === 'delete')
    return `delete from ${table} where ${columns.map((column) => `${column} = ?`).join(' and ')}`;
  return `insert into ${table} (${columns.join()}) values (${columns.map(() => '?').join()}) ${onConflict(write)}`;
}

function openDatabase(file: string): Database.Database {
  const database = new Database(file, { timeout: BUSY_TIMEOUT_MS });
  try {
    database.pragma('journal_mode = wal');
    // In WAL mode the default, NORMAL, may lose the last commits when the power fails. macOS needs fullfsync as well.
    database.pragma('synchronous = full');
    database.pragma('fullfsync = on');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

export function openSqlite(file: string): Dialect {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  // The journal holds customers' data, and SQLite gives its side files the mode of this one.
  if (!existsSync(file)) closeSync(openSync(file, 'a', 0o600));
  const lock = lockOutOthers(file);
  let database: Database.Database;
  try {
    database = openDatabase(file);
  } catch (error) {
    lock.close();
    throw error;
  }

  const statements = new Map<string, Database.Statement>();
  const writeAll = database.transaction((writes: BulkWrite[]) => {
    for (const write of writes) {
      const name = `${write.action} ${write.table} ${write.columns.join()}`;
      const statement = statements.get(name) ?? database.prepare(statementFor(write));
      statements.set(name, statement);
      for (const row of write.rows) statement.run(write.columns.map((column) => row[column]));
    }
  });

  const db = new Kysely<Tables>({ dialect: new TransactionalDdl({ database }) });
  return {
    name: 'sqlite',
    db,
    shared: false,
    now: sql<number>`cast(unixepoch('subsec') * 1000 as integer)`,
    // Taking Kysely's one connection keeps this out of the middle of another transaction.
    write: (writes) => db.connection().execute(() => Promise.resolve(writeAll.immediate(writes))),
    isConflict: (error) => hasCode(error, 'SQLITE_CONSTRAINT_PRIMARYKEY'),
    close: async () => {
      await db.destroy();
      database.close();
      lock.close();
    },
  };
}
