import {
  CompiledQuery,
  type DatabaseConnection,
  type DatabaseMetadataOptions,
  Kysely,
  PostgresAdapter,
  PostgresDriver,
  PostgresIntrospector,
  type PostgresPool,
  PostgresQueryCompiler,
  sql,
  type TableMetadata,
} from 'kysely';
import type { Tables } from '../tables.ts';
import type { Pool } from './pool.ts';

/** The number that Kysely's own migrator locks, and so the one that version 0.1.0 does. */
const MIGRATION_LOCK = '3853314791062309107';

/** Sees only the schema in which tables are created, so that another instance's tables are not taken for our own. */
class OwnSchemaIntrospector extends PostgresIntrospector {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    super(db);
    this.#db = db;
  }

  override async getTables(options?: DatabaseMetadataOptions): Promise<TableMetadata[]> {
    const { rows } = await sql<{ name: string | null }>`select current_schema() as name`.execute(this.#db);
    const own = rows[0]?.name;
    if (!own) throw new Error('its search_path names no schema that exists and that its role may use. Create one.');
    return (await super.getTables(options)).filter(({ schema }) => schema === own);
  }
}

class LockingDriver extends PostgresDriver {
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await super.beginTransaction(connection, { isolationLevel: 'read committed' });
    await connection.executeQuery(CompiledQuery.raw(`select pg_advisory_xact_lock(${MIGRATION_LOCK})`));
  }
}

class LocklessAdapter extends PostgresAdapter {
  override async acquireMigrationLock(): Promise<void> {}

  override async releaseMigrationLock(): Promise<void> {}
}

function kyselyWith(Driver: typeof PostgresDriver, pool: Pool): Kysely<Tables> {
  const borrowed = { connect: () => pool.acquire(), end: () => Promise.resolve() };
  return new Kysely<Tables>({
    dialect: {
      createDriver: () => new Driver({ pool: borrowed as unknown as PostgresPool }),
      createAdapter: () => new LocklessAdapter(),
      createIntrospector: (db: Kysely<Tables>) => new OwnSchemaIntrospector(db),
      createQueryCompiler: () => new PostgresQueryCompiler(),
    },
  });
}

export function kyselyOn(pool: Pool): Kysely<Tables> {
  return kyselyWith(PostgresDriver, pool);
}

/** Its transactions hold the migration lock. Kysely's migrator would lock the session, which a pooler may share. */
export function kyselyForMigrations(pool: Pool): Kysely<Tables> {
  return kyselyWith(LockingDriver, pool);
}
