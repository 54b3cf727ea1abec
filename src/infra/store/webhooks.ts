import type { Query } from './dialect.ts';
import type { DeliveryRow } from './tables.ts';

/**
 * The transactional outbox of webhooks. Its rows are written by `Store.commit`, together with the events that they
 * report.
 */
export class DeliveryQueries {
  readonly #query: Query;

  constructor(query: Query) {
    this.#query = query;
  }

  /** Takes the oldest due deliveries to a webhook, and hides them from every other process until `until`. */
  async claim(webhook: string, now: number, until: number, limit: number): Promise<DeliveryRow[]> {
    const due = await this.#query((db) =>
      db
        .selectFrom('deliveries')
        .select('id')
        .where('webhook', '=', webhook)
        .where('due_at', '<=', now)
        .orderBy('due_at')
        .limit(limit)
        .execute(),
    );
    if (due.length === 0) return [];
    const ids = due.map(({ id }) => id);
    return this.#query((db) =>
      db
        .updateTable('deliveries')
        .set((eb) => ({ due_at: until, attempts: eb('attempts', '+', 1) }))
        .where('id', 'in', ids)
        // Tested again under the row's lock, so that of two processes only one gets it.
        .where('due_at', '<=', now)
        .returningAll()
        .execute(),
    );
  }

  /** Does nothing if another process has claimed the delivery since. */
  async postpone({ id, attempts }: DeliveryRow, due_at: number): Promise<void> {
    await this.#query((db) =>
      db.updateTable('deliveries').set({ due_at }).where('id', '=', id).where('attempts', '=', attempts).execute(),
    );
  }

  async remove(id: string): Promise<void> {
    await this.#query((db) => db.deleteFrom('deliveries').where('id', '=', id).execute());
  }

  /**
   * Deletes the deliveries that were due before `time` to any webhook not in `webhooks`, and returns how many there
   * were.
   */
  async removeAbandoned(webhooks: string[], time: number): Promise<number> {
    const { numDeletedRows } = await this.#query((db) =>
      db
        .deleteFrom('deliveries')
        .where('due_at', '<', time)
        .$if(webhooks.length > 0, (remove) => remove.where('webhook', 'not in', webhooks))
        .executeTakeFirstOrThrow(),
    );
    return Number(numDeletedRows);
  }
}
