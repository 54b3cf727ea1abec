import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import type { ColumnValues } from '../changes.ts';
import type { KnowledgeAdapter } from '../knowledge/adapters.ts';
import type { Tables } from '../tables.ts';

const BATCH = { rows: 5000, bytes: 8 * 2 ** 20 };
/** This is small because a single event may hold megabytes. */
const FETCHED_AT_ONCE = 100;

type Select = SelectQueryBuilder<Tables, never, object>;

/**
 * Streams a query through a PostgreSQL cursor, for which Kysely would need another package. `db` must be in a
 * transaction.
 */
async function* byCursor(db: Kysely<Tables>, select: Select): AsyncIterable<object> {
  await sql`declare copied no scroll cursor for ${select}`.execute(db);
  for (;;) {
    const { rows } = await sql<object>`fetch ${sql.lit(FETCHED_AT_ONCE)} from copied`.execute(db);
    yield* rows;
    if (rows.length < FETCHED_AT_ONCE) break;
  }
  await sql`close copied`.execute(db);
}

function floatsOf(stored: unknown): Float32Array {
  return stored instanceof Uint8Array
    ? new Float32Array(new Uint8Array(stored).buffer)
    : Float32Array.from(stored as number[]);
}

function sizeOf(row: ColumnValues): number {
  return Object.values(row).reduce<number>((sum, value) => sum + ((value as string | null)?.length ?? 8), 0);
}

/** A table's rows as `target` stores them, in batches of bounded size. */
export async function* batchesOf(
  source: { db: Kysely<Tables>; isPostgres: boolean },
  table: keyof Tables,
  target: KnowledgeAdapter,
): AsyncIterable<ColumnValues[]> {
  const select = source.db.selectFrom(table).selectAll() as Select;
  let batch: ColumnValues[] = [];
  let bytes = 0;
  for await (const stored of source.isPostgres ? byCursor(source.db, select) : select.stream()) {
    const row = stored as ColumnValues;
    // Vectors are the only values that the two databases store differently.
    if (table === 'knowledge_vectors') Object.assign(row, { vector: target.toVector(floatsOf(row.vector)) });
    bytes += sizeOf(row);
    batch.push(row);
    if (batch.length < BATCH.rows && bytes < BATCH.bytes) continue;
    yield batch;
    batch = [];
    bytes = 0;
  }
  if (batch.length > 0) yield batch;
}
