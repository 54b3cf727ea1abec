import { Kysely, PostgresDialect, type PostgresPoolClient, sql } from 'kysely';
import pg from 'pg';
import { fingerprint } from '../ids.ts';
import { stringifyJson } from '../json.ts';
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
  // One order for every process, so that two batches seldom wait on each other.
  return `w${index} as (insert into ${table} (${columns.join()}) ${rows} order by ${write.key.join()} ${onConflict(write)})`;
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

export function openPostgres(url: string): Dialect {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: 'taskward',
    connectionTimeoutMillis: 5000,
    query_timeout: 15_000,
    keepAlive: true,
    types,
  });
  // A lost connection fails the query that is on it; unheard, the event would also end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));

  const connect = async (): Promise<PostgresPoolClient> => discardIfBroken(await pool.connect());
  const db = new Kysely<Tables>({ dialect: new PostgresDialect({ pool: { connect, end: () => Promise.resolve() } }) });
  return {
    name: 'postgres',
    db,
    shared: true,
    now: sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`,
    // One statement is one transaction and one round trip. It is synced even where the server's default is not to.
    write: async (writes) => {
      const text = `with ${writes.map(clauseFor).join()}
        select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`;
      await pool.query({ name: fingerprint(text), text, values: writes.map(({ rows }) => stringifyJson(rows)) });
    },
    isConflict: (error) =>
      error instanceof pg.DatabaseError && [UNIQUE_VIOLATION, CHECK_VIOLATION, DEADLOCK].includes(error.code ?? ''),
    close: () => pool.end(),
  };
}
