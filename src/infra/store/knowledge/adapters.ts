import { type Expression, Kysely, type RawBuilder, SqliteDialect, sql } from 'kysely';
import { isPostgresUrl } from '../../../config/store-location.ts';
import { messageOf } from '../../../lib/errors.ts';
import type { Tables } from '../tables.ts';

type StoredVector = Uint8Array | string;

/** What differs between the databases in reading the index. */
export interface KnowledgeAdapter {
  /** Runs reads in one transaction, so that they all see the same snapshot of the store. */
  snapshot<T>(read: (db: Kysely<Tables>) => Promise<T>): Promise<T>;
  /** Loads the vector extension, or throws an error that names the fix. */
  enableVectors(): Promise<void>;
  /** `column in (…)` for a list of any length. */
  among(column: string, values: (string | number)[]): RawBuilder<boolean>;
  toVector(vector: Float32Array): StoredVector;
  cosineDistance(vector: Float32Array): Expression<number>;
  close(): Promise<void>;
}

async function sqlite(file: string): Promise<KnowledgeAdapter> {
  const { default: Database } = await import('better-sqlite3');
  const database = new Database(file, { readonly: true });
  const db = new Kysely<Tables>({ dialect: new SqliteDialect({ database }) });
  const toVector = ({ buffer, byteOffset, byteLength }: Float32Array): StoredVector =>
    new Uint8Array(buffer, byteOffset, byteLength);
  let loaded: Promise<void> | undefined;
  return {
    snapshot: (read) => db.transaction().execute(read),
    enableVectors: () => (loaded ??= import('sqlite-vec').then(({ load }) => load(database))),
    among: (column, values) => sql`${sql.ref(column)} in (select value from json_each(${JSON.stringify(values)}))`,
    toVector,
    cosineDistance: (vector) => sql`vec_distance_cosine(vector, ${toVector(vector)})`,
    close: () => {
      database.close();
      return Promise.resolve();
    },
  };
}

/** Returns the schema that has pgvector. Some hosts refuse even `create extension if not exists`, so it looks first. */
async function enablePgvector(db: Kysely<Tables>): Promise<string> {
  const find = async (): Promise<string | undefined> => {
    const { rows } = await sql<{ nspname: string }>`
      select nspname from pg_extension join pg_namespace n on n.oid = extnamespace where extname = 'vector'`.execute(
      db,
    );
    return rows[0]?.nspname;
  };
  const found = await find();
  if (found) return found;
  // If two processes create it at once, one fails, and then finds it there.
  const cause = await sql`create extension vector`.execute(db).catch((error: unknown) => error);
  const created = await find();
  if (created) return created;
  const fix = 'Install pgvector on the server, and have a superuser run: create extension vector';
  throw new Error(`Embeddings on PostgreSQL need pgvector (${messageOf(cause)}). ${fix}`, { cause });
}

async function postgres(url: string): Promise<KnowledgeAdapter> {
  const dialect = (await import('../postgres/open.ts')).openPostgres(url);
  const { db } = dialect;
  const toVector = (vector: Float32Array): StoredVector =>
    `{${Array.from(vector, (each) => each.toPrecision(7)).join()}}`;
  /** Named in each query, since the extension may be in a schema that is not on the search path. */
  let schema: string | undefined;
  return {
    snapshot: (read) => db.transaction().setIsolationLevel('repeatable read').execute(read),
    enableVectors: async () => {
      schema ??= await enablePgvector(db);
    },
    among: (column, values) => sql`${sql.ref(column)} = any(${values})`,
    toVector,
    cosineDistance: (vector) => {
      if (schema === undefined) throw new Error('Vectors have not been enabled.');
      const type = sql.id(schema, 'vector');
      return sql`vector::${type} operator(${sql.id(schema)}.<=>) ${toVector(vector)}::real[]::${type}`;
    },
    close: () => dialect.close(),
  };
}

/** Opens connections apart from the store's own, for use on a worker thread. */
export function openKnowledgeAdapter(location: string): Promise<KnowledgeAdapter> {
  return isPostgresUrl(location) ? postgres(location) : sqlite(location);
}
