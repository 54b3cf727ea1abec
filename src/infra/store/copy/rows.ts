import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import type { ColumnValues } from '../changes.ts';
import type { KnowledgeAdapter } from '../knowledge/adapters.ts';
import { type EventSize, PAGE, PAYLOAD_BYTES, splitIntoPages } from '../pages.ts';
import type { Tables } from '../tables.ts';

const BATCH = { rows: 5000, bytes: 8 * 2 ** 20 };
/** For tables other than `events`. It is small because a checkpoint or a document may hold megabytes. */
const FETCHED_AT_ONCE = 100;

type Select = SelectQueryBuilder<Tables, never, object>;

/**
 * Streams a query through a PostgreSQL cursor, for which Kysely would need another package. `db` must be in a
 * transaction.
 */
async function* byCursor(
  db: Kysely<Tables>,
  select: Select,
  counts: AsyncIterable<number> | Iterable<number>,
  name = 'copied',
): AsyncIterable<object[]> {
  await sql`declare ${sql.id(name)} no scroll cursor for ${select}`.execute(db);
  for await (const count of counts) {
    const { rows } = await sql<object>`fetch ${sql.lit(count)} from ${sql.id(name)}`.execute(db);
    yield rows;
    if (rows.length < count) break;
  }
  await sql`close ${sql.id(name)}`.execute(db);
}

function* always(count: number): Iterable<number> {
  for (;;) yield count;
}

/** How many events each page has. A second cursor reads their sizes ahead of the one that reads them. */
async function* eventsPerPage(db: Kysely<Tables>, events: Select): AsyncIterable<number> {
  const sizes = events.clearSelect().select(PAYLOAD_BYTES);
  for await (const rows of byCursor(db, sizes, always(PAGE.rows), 'sizes'))
    for (const page of splitIntoPages(rows as EventSize[])) yield page.rows;
}

async function* postgresRows(db: Kysely<Tables>, table: keyof Tables, select: Select): AsyncIterable<object> {
  const ordered = table === 'events' ? select.orderBy(sql`journal_id, seq`) : select;
  const counts = table === 'events' ? eventsPerPage(db, ordered) : always(FETCHED_AT_ONCE);
  for await (const rows of byCursor(db, ordered, counts)) yield* rows;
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
  for await (const stored of source.isPostgres ? postgresRows(source.db, table, select) : select.stream()) {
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
