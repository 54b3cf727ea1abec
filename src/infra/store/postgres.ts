import { Kysely, PostgresDialect, type PostgresPoolClient, sql } from 'kysely';
import pg from 'pg';
import { fingerprint } from '../../lib/ids.ts';
import { stringifyJson } from '../../lib/json.ts';
import { type BulkWrite, onConflict } from './changes.ts';
import type { Dialect } from './dialect.ts';
import type { Tables } from './tables.ts';

const UNIQUE_VIOLATION = '23505';
const CHECK_VIOLATION = '23514';
const DEADLOCK = '40P01';

function clauseFor(write: BulkWrite, index: number): string {
  const { table, action, columns } = write;
  const rows = `select ${columns.join()} from json_populate_recordset(null::${table}, $${index + 1})`;
  if (action === 'delete') return `w${index} as (delete from ${table} where (${columns.join()}) in (${rows}))`;
  // Every process inserts in key order, so that two batches seldom wait for each other's locks.
  return `w${index} as (insert into ${table} (${columns.join()}) ${rows} order by ${write.key.join()} ${onConflict(write)})`;
}

/**
 * Makes the write fail as a conflict if it starts a call while an identical call has an unknown outcome or is running
 * in another process. It does so by inserting that other call's row again, which violates the primary key. The usual
 * call therefore needs no query of its own to rule these cases out.
 */
function holdClause({ table, action, rows }: BulkWrite, index: number): string[] {
  if (table !== 'unsettled' || action === 'delete' || !rows.some(({ hold, process }) => hold && process)) return [];
  return [
    `held as (insert into unsettled select held.* from json_populate_recordset(null::unsettled, $${index + 1}) sent,
      lateral (select * from unsettled where hold = sent.hold and process is distinct from sent.process limit 1) held
      where sent.process is not null
      and not exists (select from unsettled where (journal_id, seq) = (sent.journal_id, sent.seq)))`,
  ];
}

/** A client that is thrown away, not reused, once a query on it has gone unanswered. */
function discardIfBroken(client: pg.PoolClient): PostgresPoolClient {
  let broken = false;
  const query = (text: string, values: unknown[]): Promise<unknown> =>
    client.query(text, values).catch((error: unknown) => {
      broken ||= !(error instanceof pg.DatabaseError);
      throw error;
    });
  return { query: query as PostgresPoolClient['query'], release: () => client.release(broken) };
}

function poolFor(url: string, max: number): { pool: pg.Pool; db: Kysely<Tables> } {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: 'taskward',
    connectionTimeoutMillis: 5000,
    query_timeout: 15_000,
    keepAlive: true,
    types,
    max,
  });
  // A lost connection already fails its query. Without a listener, its error event would also end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));

  const connect = async (): Promise<PostgresPoolClient> => discardIfBroken(await pool.connect());
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool: { connect, end: () => Promise.resolve() } }) });
  return { pool, db };
}

export function openPostgres(url: string): Dialect {
  const { pool, db } = poolFor(url, 10);
  const urgent = poolFor(url, 1);
  return {
    name: 'postgres',
    db,
    urgent: urgent.db,
    shared: true,
    now: sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`,
    // One statement is one transaction and one round trip. It is synced to disk even if the server's default is not to
    // sync.
    write: async (writes) => {
      const text = `with ${[...writes.map(clauseFor), ...writes.flatMap(holdClause)].join()}
        select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`;
      await pool.query({ name: fingerprint(text), text, values: writes.map(({ rows }) => stringifyJson(rows)) });
    },
    isConflict: (error) =>
      error instanceof pg.DatabaseError && [UNIQUE_VIOLATION, CHECK_VIOLATION, DEADLOCK].includes(error.code ?? ''),
    close: async () => {
      await Promise.all([pool.end(), urgent.pool.end()]);
    },
  };
}
