import { sql } from 'kysely';
import type { Dialect, Query } from './dialect.ts';
import type { UnsettledRow } from './tables.ts';

/** Which processes are alive, and the calls that they have not settled. */
export class ProcessQueries {
  readonly #query: Query;
  readonly #dialect: Dialect;

  constructor(query: Query, dialect: Dialect) {
    this.#query = query;
    this.#dialect = dialect;
  }

  async renew(id: string, leaseMs: number): Promise<void> {
    const alive_until = sql<number>`${this.#dialect.now} + ${leaseMs}`;
    await this.#query((db) =>
      db
        .insertInto('processes')
        .values({ id, alive_until })
        .onConflict((conflict) => conflict.column('id').doUpdateSet({ alive_until }))
        .returning('id')
        .executeTakeFirstOrThrow(),
    );
  }

  /** Whether another process is. On a store that serves one process, none can be. */
  async isAlive(id: string): Promise<boolean> {
    const { now, shared } = this.#dialect;
    const alive = (): Promise<unknown[]> =>
      this.#query((db) =>
        db.selectFrom('processes').select('id').where('id', '=', id).where('alive_until', '>=', now).execute(),
      );
    return shared && (await alive()).length > 0;
  }

  /** Gives up a lease, and clears away those that ran out. */
  async release(id: string): Promise<void> {
    const { now } = this.#dialect;
    await this.#query((db) =>
      db
        .deleteFrom('processes')
        .where((eb) => eb.or([eb('id', '=', id), eb('alive_until', '<', now)]))
        .execute(),
    );
  }

  /** Unsettled calls other than those running in process `self`. `orphan` marks one whose process is gone. */
  async unsettled(self: string, hold?: string): Promise<(UnsettledRow & { orphan: boolean })[]> {
    const { now, shared } = this.#dialect;
    const rows = await this.#query((db) =>
      db
        .selectFrom('unsettled')
        .leftJoin('processes', (join) => join.onRef('processes.id', '=', 'process').on('alive_until', '>=', now))
        .selectAll('unsettled')
        .select('processes.id as alive')
        .where((eb) => eb.or([eb('process', 'is', null), eb('process', '!=', self)]))
        .$if(hold !== undefined, (select) => select.where('hold', '=', hold ?? ''))
        .execute(),
    );
    return rows.map(({ alive, ...row }) => ({ ...row, orphan: row.process !== null && !(shared && alive) }));
  }
}
