import type pg from 'pg';
import { fingerprint } from '../../../lib/ids.ts';
import { type Connection, Pool } from './pool.ts';
import { PostgresUrl } from './url.ts';

/** Not BullMQ's default, which another program on the same database may use with another version. */
const SCHEMA = 'taskward_queue';

/** Each instance in a database has a queue of its own, in a schema whose name BullMQ accepts. */
function queueSchemaFor(storeSchema: string): string {
  if (storeSchema === 'public') return SCHEMA;
  return `${SCHEMA}_${/^\w{1,48}$/.test(storeSchema) ? storeSchema : fingerprint(storeSchema)}`;
}

/**
 * The connections of the queue of runs, in the shape of the `pg.Pool` that BullMQ takes. BullMQ's own pool would choose
 * the queue's schema with a startup option, which a pooler refuses.
 */
export class QueuePool {
  schema = SCHEMA;
  /** If so, notifications cannot be relied on, and `connect` must not be used. */
  viaPooler = false;
  readonly #pool: Pool;
  readonly #configured = new WeakSet<pg.PoolClient>();
  #listener: pg.PoolClient | undefined;

  constructor(location: string) {
    // The listener runs no queries, so it would not notice by itself that its server is no longer the primary.
    const onDrop = (): void => void this.#listener?.connection.stream.destroy();
    this.#pool = new Pool(new PostgresUrl(location), { max: 5, onDrop });
  }

  /** Finds the queue's schema, and has `migrate` set it up. */
  prepare(migrate: (client: pg.PoolClient, schema: string) => Promise<unknown>): Promise<unknown> {
    return this.#pool.use(async (connection) => {
      const { rows } = await connection.query<{ name: string }>('select current_schema() as name');
      this.schema = queueSchemaFor(rows[0]?.name ?? 'public');
      this.viaPooler = connection.viaPooler;
      return migrate(connection.client, this.schema);
    });
  }

  query(text: string, values?: unknown[]): Promise<pg.QueryResult> {
    return this.#pool.use(async (connection) => {
      if (connection.viaPooler) return this.#inTransaction(connection, text, values);
      if (!this.#configured.has(connection.client)) await connection.query(this.#settings('session'));
      this.#configured.add(connection.client);
      return connection.query(text, values);
    });
  }

  /** The connection on which BullMQ listens for jobs. */
  async connect(): Promise<pg.PoolClient> {
    return (this.#listener = (await this.#pool.acquire()).client);
  }

  /** A failure reaches BullMQ through the query that it fails. */
  on(): this {
    return this;
  }

  end(): Promise<void> {
    return this.#pool.end();
  }

  async #inTransaction(connection: Connection, text: string, values?: unknown[]): Promise<pg.QueryResult> {
    try {
      await connection.query(`begin; ${this.#settings('local')}`);
      const result = await connection.query(text, values);
      await connection.query('commit');
      return result;
    } catch (error) {
      await connection.query('rollback').catch(() => {});
      throw error;
    }
  }

  /** The journal is the truth, so a job need not outlive a crash. */
  #settings(scope: 'session' | 'local'): string {
    return `set ${scope} search_path = "${this.schema}"; set ${scope} synchronous_commit = off`;
  }
}
