import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import type { Row } from '../changes.ts';
import type { Adapter } from '../knowledge/adapters.ts';
import type { Tables } from '../tables.ts';

const BATCH = { rows: 5000, bytes: 8 * 2 ** 20 };
/** Few, since a single event may hold megabytes. */
const FETCHED_AT_ONCE = 100;

type Select = SelectQueryBuilder<Tables, never, object>;

/** Kysely streams from PostgreSQL only with a further package. `db` must be in a transaction. */
async function* byCursor(db: Kysely<Tables>, select: Select): AsyncIterable<object> {
  await sql`declare copied no scroll cursor for ${select}`.execute(db);
  for (;;) {
    const { rows } = await sql<object>`fetch ${sql.lit(FETCHED_AT_ONCE)} from copied`.execute(db);
    yield* rows;
    if (rows.length < FETCHED_AT_ONCE) return void (await sql`close copied`.execute(db));
  }
}

function floatsOf(stored: unknown): Float32Array {
  return stored instanceof Uint8Array
    ? new Float32Array(new Uint8Array(stored).buffer)
    : Float32Array.from(stored as number[]);
}

/** Vectors are all that the databases store differently. SQLite pads a sketch, so it is made again from its vector. */
function reading(db: Kysely<Tables>, table: keyof Tables, target: Adapter): [Select, (row: Row) => object] {
  if (table === 'knowledge_sketches') {
    const select = db
      .selectFrom(table)
      .innerJoin('knowledge_vectors', 'knowledge_vectors.id', 'knowledge_sketches.id')
      .select(['knowledge_sketches.id', 'model', 'vector as bits']);
    return [select as Select, (row) => ({ ...row, bits: target.toBits(floatsOf(row.bits)) })];
  }
  const select = db.selectFrom(table).selectAll() as Select;
  if (table !== 'knowledge_vectors') return [select, (row) => row];
  return [select, (row) => ({ ...row, vector: target.toVector(floatsOf(row.vector)) })];
}

function sizeOf(row: Row): number {
  return Object.values(row).reduce<number>((sum, value) => sum + ((value as string | null)?.length ?? 8), 0);
}

/** A table's rows as `target` stores them, in batches of bounded size. */
export async function* batchesOf(
  source: { db: Kysely<Tables>; isPostgres: boolean },
  table: keyof Tables,
  target: Adapter,
): AsyncIterable<Row[]> {
  const [select, convert] = reading(source.db, table, target);
  let batch: Row[] = [];
  let bytes = 0;
  for await (const stored of source.isPostgres ? byCursor(source.db, select) : select.stream()) {
    const row = convert(stored as Row) as Row;
    bytes += sizeOf(row);
    if (batch.push(row) < BATCH.rows && bytes < BATCH.bytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
