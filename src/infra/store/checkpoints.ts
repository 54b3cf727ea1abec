import type { Query } from './dialect.ts';
import type { CheckpointRow, CheckpointWriteRow } from './tables.ts';

/** Reads the checkpoints of graphs. They are written through `Store.commit`, with their run's row. */
export class CheckpointQueries {
  readonly #query: Query;

  constructor(query: Query) {
    this.#query = query;
  }

  /** The checkpoints of a thread in one namespace. A field that is left out of `where` matches every row. */
  all(where: { journal_id?: string; ns?: string }): Promise<CheckpointRow[]> {
    return this.#query((db) =>
      db
        .selectFrom('checkpoints')
        .selectAll()
        .where((eb) => eb.and(where))
        .execute(),
    );
  }

  writes({ journal_id, ns, id }: CheckpointRow): Promise<CheckpointWriteRow[]> {
    return this.#query((db) =>
      db
        .selectFrom('checkpoint_writes')
        .selectAll()
        .where((eb) => eb.and({ journal_id, ns, checkpoint_id: id }))
        .execute(),
    );
  }

  async remove(journalId: string): Promise<void> {
    for (const table of ['checkpoints', 'checkpoint_writes'] as const)
      await this.#query((db) => db.deleteFrom(table).where('journal_id', '=', journalId).execute());
  }
}
