import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import type { Dialect, Query } from './dialect.ts';
import { LEASE_MS, OwnLease } from './lease.ts';
import type { Tables, UnsettledRow } from './tables.ts';

/** Which processes are alive, and the calls that they have not settled. */
export class ProcessQueries {
  readonly lease = new OwnLease();
  /**
   * The last revision of the contract registry that this process has applied. Each renewal publishes it to the others.
   */
  revision = 0;
  readonly #query: Query;
  readonly #dialect: Dialect;

  constructor(query: Query, dialect: Dialect) {
    this.#query = query;
    this.#dialect = dialect;
  }

  async renew(id: string): Promise<void> {
    const sentAt = performance.now();
    const row = { alive_until: sql<number>`${this.#dialect.now} + ${LEASE_MS}`, revision: this.revision };
    await this.#query((db) =>
      (this.#dialect.urgent ?? db)
        .insertInto('processes')
        .values({ id, ...row })
        .onConflict((conflict) => conflict.column('id').doUpdateSet(row))
        .returning('id')
        .executeTakeFirstOrThrow(),
    );
    this.lease.renewed(sentAt);
  }

  /** Selects the processes that count as alive. Just after a start or an outage, a lease that ran out still counts. */
  living(db: Kysely<Tables>): SelectQueryBuilder<Tables, 'processes', { id: string }> {
    const all = db.selectFrom('processes').select('id');
    return this.lease.mayExpireOthers ? all.where('alive_until', '>=', this.#dialect.now) : all;
  }

  /** Whether another live process has not yet applied `revision` of the contract registry. */
  async anyBehind(self: string, revision: number): Promise<boolean> {
    const behind = await this.#query((db) =>
      this.living(db).where('id', '!=', self).where('revision', '<', revision).execute(),
    );
    return behind.length > 0;
  }

  /** Whether another process is alive. This is never so on a store that serves one process. */
  async isAlive(id: string): Promise<boolean> {
    if (!this.#dialect.shared) return false;
    const row = await this.#query((db) => this.living(db).where('id', '=', id).executeTakeFirst());
    return row !== undefined;
  }

  async anyAlive(): Promise<boolean> {
    const { now } = this.#dialect;
    const alive = await this.#query((db) =>
      db.selectFrom('processes').select('id').where('alive_until', '>=', now).limit(1).execute(),
    );
    return alive.length > 0;
  }

  /** Gives up a lease, and deletes the leases that have expired. */
  async release(id: string): Promise<void> {
    await this.#query((db) =>
      db
        .deleteFrom('processes')
        .where((eb) => eb.or([eb('id', '=', id), eb('id', 'not in', this.living(db))]))
        .execute(),
    );
  }

  async isUnsettled(journal_id: string, seq: number): Promise<boolean> {
    const rows = await this.#query((db) =>
      db.selectFrom('unsettled').select('seq').where('journal_id', '=', journal_id).where('seq', '=', seq).execute(),
    );
    return rows.length > 0;
  }

  /** Unsettled calls other than those running in process `self`. `orphan` marks one whose process is gone. */
  async unsettled(self: string, holds?: string[]): Promise<(UnsettledRow & { orphan: boolean })[]> {
    const { shared } = this.#dialect;
    const rows = await this.#query((db) =>
      db
        .selectFrom('unsettled')
        .leftJoin(this.living(db).as('living'), 'living.id', 'process')
        .selectAll('unsettled')
        .select('living.id as alive')
        .where((eb) => eb.or([eb('process', 'is', null), eb('process', '!=', self)]))
        .$if(holds !== undefined, (select) => select.where('hold', 'in', holds ?? []))
        .execute(),
    );
    return rows.map(({ alive, ...row }) => ({ ...row, orphan: row.process !== null && !(shared && alive) }));
  }
}
