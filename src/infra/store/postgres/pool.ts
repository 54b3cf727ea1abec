import pg from 'pg';
import { StoreDown } from '../outage.ts';
import { cannotConnect, dependsOnTls, isServerFault, lacksPrivilege, OPTIONS_ADVICE, serverFault } from './errors.ts';
import type { PostgresUrl } from './url.ts';

/** A connection can outlive its server's time as the primary, so one that is in use is checked this often. */
const CHECK_EVERY_MS = 1000;
const CONNECT_MS = 5000;

const CHECK = `select pg_backend_pid() as pid, current_setting('search_path') as search_path,
  current_setting('transaction_read_only') = 'on' as read_only`;

interface ServerState {
  pid: number;
  search_path: string;
  read_only: boolean;
}

/** One connection, on loan from a `Pool`. It throws `StoreDown` for any failure that is not the query's own. */
export interface Connection {
  client: pg.PoolClient;
  /**
   * Whether it leads to a pooler such as PgBouncer. Each transaction may then run in another session, so nothing may be
   * left in one: no named statement, setting, lock or `listen`.
   */
  viaPooler: boolean;
  query: <Row extends pg.QueryResultRow>(
    query: string | pg.QueryConfig,
    values?: unknown[],
  ) => Promise<pg.QueryResult<Row>>;
  release(): void;
}

export interface PoolOptions extends Pick<pg.PoolConfig, 'max' | 'types' | 'query_timeout'> {
  /** Called when a connection is dropped because its server failed or is no longer the primary. */
  onDrop?: () => void;
  /** A statement to run on each new connection, unless that leads to a pooler. */
  sessionSetup?: string;
}

/** A pool of connections that follows the primary through a failover. */
export class Pool {
  readonly #url: PostgresUrl;
  readonly #onDrop: PoolOptions['onDrop'];
  readonly #sessionSetup: PoolOptions['sessionSetup'];
  /** One pool for each way to connect that `sslmode` allows, in the order in which they are tried. */
  readonly #pools: pg.Pool[];
  readonly #known = new WeakMap<pg.PoolClient, { viaPooler: boolean; checkedAt: number }>();
  #droppedAt = -Infinity;

  constructor(url: PostgresUrl, { onDrop, sessionSetup, ...options }: PoolOptions) {
    this.#url = url;
    this.#onDrop = onDrop;
    this.#sessionSetup = sessionSetup;
    this.#pools = url.attempts.map((ssl) =>
      new pg.Pool({
        connectionString: url.connectionString,
        ssl,
        sslnegotiation: url.param('sslnegotiation') as pg.PoolConfig['sslnegotiation'],
        fallback_application_name: 'taskward',
        connectionTimeoutMillis: CONNECT_MS,
        query_timeout: 15_000,
        keepAlive: true,
        ...options,
      })
        // A lost connection already fails its query. Without a listener, its error event would also end the process.
        .on('error', () => {})
        .on('connect', (client) => client.on('error', () => {})),
    );
  }

  async acquire(): Promise<Connection> {
    for (;;) {
      const client = await this.#connect();
      const known = this.#known.get(client);
      if (!known) return this.#lend(client, await this.#inspect(client));
      const now = performance.now();
      if (known.checkedAt > Math.max(now - CHECK_EVERY_MS, this.#droppedAt)) return this.#lend(client, known.viaPooler);
      known.checkedAt = now;
      const state = await stateOf(client).catch(() => undefined);
      if (state && !state.read_only) return this.#lend(client, known.viaPooler);
      this.#drop(client, known.viaPooler && state !== undefined);
    }
  }

  async use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await this.acquire();
    try {
      return await work(connection);
    } catch (error) {
      // The queue's migrations use the client itself.
      throw lacksPrivilege(error) ? serverFault(error) : error;
    } finally {
      connection.release();
    }
  }

  async end(): Promise<void> {
    await Promise.all(this.#pools.map((pool) => pool.end()));
  }

  async #connect(): Promise<pg.PoolClient> {
    const errors: unknown[] = [];
    // As in libpq, each new connection tries every way in order. A pool that can lend or queue needs no new one.
    const ready = this.#pools.find((pool) => pool.idleCount > 0 || pool.totalCount >= pool.options.max);
    for (const pool of new Set(ready ? [ready, ...this.#pools] : this.#pools)) {
      if (pool.options.ssl && pool.idleCount === 0 && pool.totalCount < pool.options.max) this.#loadCertificates(pool);
      try {
        return await pool.connect();
      } catch (error) {
        errors.push(error);
        if (!dependsOnTls(error)) break;
      }
    }
    throw cannotConnect(errors);
  }

  #loadCertificates(pool: pg.Pool): void {
    try {
      pool.options.ssl = this.#url.tlsOptions();
    } catch (error) {
      throw new StoreDown(error);
    }
  }

  /** Says whether a new connection leads to a pooler, which greets a client with a process id of its own making. */
  async #inspect(client: pg.PoolClient): Promise<boolean> {
    try {
      const { pid, search_path } = await stateOf(client);
      const viaPooler = pid !== (client as { processID?: number }).processID;
      // A pooler can be set to drop the options in silence, which would put this instance in another's schema.
      const wanted = /search_path=((?:\\.|\S)+)/.exec(this.#url.param('options') ?? '')?.[1];
      if (viaPooler && wanted && bare(wanted) !== bare(search_path))
        throw new Error(`its search_path is ${search_path}, and not ${wanted}. ${OPTIONS_ADVICE}`);
      if (this.#sessionSetup && !viaPooler) await client.query(this.#sessionSetup);
      this.#known.set(client, { viaPooler, checkedAt: performance.now() });
      return viaPooler;
    } catch (error) {
      client.release(true);
      throw new StoreDown(error);
    }
  }

  #lend(client: pg.PoolClient, viaPooler: boolean): Connection {
    let fault: unknown;
    const fail = (error: unknown): never => {
      if (!isServerFault(error)) throw error;
      fault = error;
      throw serverFault(error);
    };
    return {
      client,
      viaPooler,
      query: (query, values) => client.query(query, values).catch(fail),
      release: () => (fault ? this.#drop(client, viaPooler && fault instanceof pg.DatabaseError) : client.release()),
    };
  }

  /**
   * Closes a connection, and has the others checked before their next use. A pooler would keep its own connection to
   * the old primary, but closes one that a client leaves in the middle of a transaction.
   */
  #drop(client: pg.PoolClient, alsoInPooler: boolean): void {
    this.#droppedAt = performance.now();
    this.#onDrop?.();
    const close = (): void => client.release(true);
    if (alsoInPooler) client.query('begin').then(close, close);
    else close();
  }
}

async function stateOf(client: pg.PoolClient): Promise<ServerState> {
  const check = { text: CHECK, query_timeout: CONNECT_MS };
  return (await client.query<ServerState>(check)).rows[0] as ServerState;
}

/** A search path without the spaces, quotes and escapes in which two spellings of it differ. */
function bare(searchPath: string): string {
  return searchPath.replace(/[\s"\\]/g, '');
}
