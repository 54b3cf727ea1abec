import { sql } from 'kysely';
import pg from 'pg';
import { fingerprint } from '../../../lib/ids.ts';
import { stringifyJson } from '../../../lib/json.ts';
import { type BulkWrite, type DecimalSql, onConflict } from '../changes.ts';
import type { Dialect } from '../dialect.ts';
import { StoreDown } from '../outage.ts';
import { isConflict } from './errors.ts';
import { kyselyForMigrations, kyselyOn } from './kysely.ts';
import { Pool } from './pool.ts';
import { PostgresUrl } from './url.ts';

/**
 * A named statement keeps its plan. One that was made while a table was empty would go on reading all of that table,
 * and `unsettled` fills with dead rows between two vacuums. Through a pooler, each statement is planned afresh.
 * A large result takes far less time to store with LZ4, on a server that has it.
 */
const WRITER_SETUP = `set enable_seqscan = off; set jit = off;
  select set_config(name, 'lz4', false) from pg_settings where name = 'default_toast_compression' and 'lz4' = any(enumvals)`;

const decimal: DecimalSql = (left, operator, right) => `(${left}::numeric ${operator} ${right}::numeric)::text`;

function clauseFor(write: BulkWrite, index: number): string {
  const { table, action, columns } = write;
  const rows = `select ${columns.join()} from json_populate_recordset(null::${table}, $${index + 1})`;
  if (action === 'delete') return `w${index} as (delete from ${table} where (${columns.join()}) in (${rows}))`;
  // Every process inserts in key order, so that two batches seldom wait for each other's locks.
  return `w${index} as (insert into ${table} (${columns.join()}) ${rows} order by ${write.key.join()} ${onConflict(write, decimal)})`;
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

export function openPostgres(location: string): Dialect {
  const url = new PostgresUrl(location);
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new Pool(url, { max: 8, types });
  const writers = new Pool(url, { max: 2, types, sessionSetup: WRITER_SETUP });
  const urgent = new Pool(url, { max: 1, types });
  return {
    name: 'postgres',
    db: kyselyOn(pool),
    urgent: kyselyOn(urgent),
    warning: url.warning,
    shared: true,
    now: sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`,
    // One statement is one transaction and one round trip. It is synced to disk even if the server's default is not to
    // sync.
    write: async (writes) => {
      const text = `with ${[...writes.map(clauseFor), ...writes.flatMap(holdClause)].join()}
        select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`;
      const values = writes.map(({ rows }) => stringifyJson(rows));
      await writers.use(({ query, viaPooler }) =>
        query({ name: viaPooler ? undefined : fingerprint(text), text, values }),
      );
    },
    migrating: (migrate) => {
      // A migration of a large store, and the wait for another process's, may take any time.
      const patient = new Pool(url, { max: 1, types, query_timeout: 0 });
      return migrate(kyselyForMigrations(patient)).finally(() => patient.end());
    },
    isConflict,
    isDown: (error) => error instanceof StoreDown,
    close: async () => {
      await Promise.all([pool.end(), writers.end(), urgent.end()]);
    },
  };
}
