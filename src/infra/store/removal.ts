import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import type { Dialect, Query } from './dialect.ts';
import { JOURNAL_CHILD_TABLES } from './journal-child-tables.ts';
import type { JournalRow, Tables } from './tables.ts';

/** Stands for a journal in a claim that only marks a gap: the versions before it may have been removed. */
export const GAP_MARKER = '';

const REMOVALS = 'last_removal';

/** The names that these journals have claimed. */
function claimedBy(db: Kysely<Tables>, ids: string[]): SelectQueryBuilder<Tables, 'claims', { name: string }> {
  return db.selectFrom('claims').select('name').where('journal_id', 'in', ids).where('leads', '=', sql.lit(1));
}

/** The only queries that take anything out of a journal. */
export class RemovalQueries {
  readonly #query: Query;
  readonly #dialect: Dialect;

  constructor(query: Query, dialect: Dialect) {
    this.#query = query;
    this.#dialect = dialect;
  }

  async journalsOf(userId: string, limit: number): Promise<string[]> {
    const rows = await this.#query((db) =>
      db.selectFrom('journals').select('id').where('user_id', '=', userId).limit(limit).execute(),
    );
    return rows.map(({ id }) => id);
  }

  /** The journals with a call that is running, or, with no `process`, a write whose outcome is unknown. */
  unsettled(): Promise<{ id: string; user_id: string | null; process: string | null }[]> {
    return this.#query((db) =>
      db
        .selectFrom('unsettled')
        .innerJoin('journals', 'journals.id', 'journal_id')
        .select(['id', 'user_id', 'process'])
        .execute(),
    );
  }

  /** A page of all journals. An index on their ends would slow every call down for a job that runs once an hour. */
  endTimes(after: string, limit: number): Promise<Pick<JournalRow, 'id' | 'task_type' | 'ended_at'>[]> {
    return this.#query((db) =>
      db
        .selectFrom('journals')
        .select(['id', 'task_type', 'ended_at'])
        .where('id', '>', after)
        .orderBy('id')
        .limit(limit)
        .execute(),
    );
  }

  /** Leaves of these journals only their chains, and the events that say that they were erased. */
  erase(ids: string[], now: number): Promise<void> {
    return this.#query((db) =>
      db.transaction().execute(async (tx) => {
        await tx
          .updateTable('events')
          .set({ payload: null, salt: null })
          .where('journal_id', 'in', ids)
          .where('type', '!=', 'journal.erased')
          .execute();
        for (const table of JOURNAL_CHILD_TABLES) await tx.deleteFrom(table).where('journal_id', 'in', ids).execute();
        // The name of any other claim is a digest of what the user's request held.
        const digests = claimedBy(tx, ids).where('name', 'not like', 'subject:%');
        await tx.deleteFrom('claims').where('name', 'in', digests).where('journal_id', 'in', ids).execute();
        await tx
          .updateTable('journals')
          .set({ user_id: null, external_id: null, status: 'erased', expires_at: null })
          .set((eb) => ({ ended_at: eb.fn.coalesce('ended_at', sql<number>`${now}`) }))
          .where('id', 'in', ids)
          .execute();
      }),
    );
  }

  /**
   * Removes these journals whole, unless one of their subjects is claimed at the same moment. Each such subject gets a
   * fence as its next version, which no process that has the old fold can pass.
   */
  remove(ids: string[]): Promise<boolean> {
    return this.#query(async (db) => {
      const removal = db.transaction().execute(async (tx) => {
        // This comes first, since whatever moves a journal's claims locks the same row.
        await tx.deleteFrom('journals').where('id', 'in', ids).execute();
        const subjects = claimedBy(tx, ids).where('name', 'like', 'subject:%');
        const fences = tx
          .selectFrom('claims')
          .select([
            'name',
            sql`max(version) + 1`.as('version'),
            sql.lit(GAP_MARKER).as('journal_id'),
            sql.lit(0).as('seq'),
            sql.lit(0).as('leads'),
          ])
          .where('name', 'in', subjects)
          .groupBy('name');
        await tx
          .insertInto('claims')
          .columns(['name', 'version', 'journal_id', 'seq', 'leads'])
          .expression(fences)
          .execute();
        await tx.deleteFrom('claims').where('name', 'in', claimedBy(tx, ids)).where('journal_id', 'in', ids).execute();
        for (const table of [...JOURNAL_CHILD_TABLES, 'events', 'heads'] as const)
          await tx.deleteFrom(table).where('journal_id', 'in', ids).execute();
        return true;
      });
      return removal.catch((error: unknown) => {
        if (this.#dialect.isConflict(error)) return false;
        throw error;
      });
    });
  }

  /** Those of these journals that have a head but no beginning. */
  async orphans(ids: string[]): Promise<string[]> {
    const rows = await this.#query((db) =>
      db
        .selectFrom('heads')
        .leftJoin('events', (join) => join.onRef('events.journal_id', '=', 'heads.journal_id').on('events.seq', '=', 1))
        .select('heads.journal_id')
        .where('heads.journal_id', 'in', ids)
        .where('events.seq', 'is', null)
        .execute(),
    );
    return rows.map(({ journal_id }) => journal_id);
  }

  /** Tells the other processes that what they have cached may have been removed. */
  async announce(value: string): Promise<void> {
    await this.#query((db) =>
      db
        .insertInto('settings')
        .values({ name: REMOVALS, value })
        .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }))
        .execute(),
    );
  }

  async lastAnnounced(): Promise<string | undefined> {
    const row = await this.#query((db) =>
      db.selectFrom('settings').select('value').where('name', '=', REMOVALS).executeTakeFirst(),
    );
    return row?.value;
  }

  /** Whether the store's files are now free of what was removed from its rows. */
  compact(): Promise<boolean> {
    return this.#query(async () => (await this.#dialect.compact?.()) ?? false);
  }
}
