import { sql } from 'kysely';
import type { Query } from './dialect.ts';
import { isVisible, type Visibility } from './journals.ts';
import type { ApprovalRow } from './tables.ts';

/** A literal, since SQLite uses a partial index only when it can see that the query falls within it. */
const OPEN = sql.lit('open');

/** Finds approvals. The details of each one are in its journal. */
export class ApprovalQueries {
  readonly #query: Query;

  constructor(query: Query) {
    this.#query = query;
  }

  get(id: string): Promise<ApprovalRow | undefined> {
    return this.#query((db) => db.selectFrom('approvals').selectAll().where('id', '=', id).executeTakeFirst());
  }

  /** A page of the open approvals, oldest first. */
  open(filter: { visible?: Visibility; journalId?: string; after?: string; limit: number }): Promise<ApprovalRow[]> {
    const { visible, journalId, after, limit } = filter;
    return this.#query((db) => {
      let select = db
        .selectFrom('approvals')
        .innerJoin('journals', 'journals.id', 'journal_id')
        .selectAll('approvals')
        .where('approvals.status', '=', OPEN);
      if (journalId) select = select.where('journal_id', '=', journalId);
      if (visible) select = select.where(isVisible(visible));
      if (after) {
        const last = db.selectFrom('approvals').select(['created_at', 'id']).where('id', '=', after);
        select = select.where((eb) =>
          eb(eb.refTuple('approvals.created_at', 'approvals.id'), '>', last.$asTuple('created_at', 'id')),
        );
      }
      return select.orderBy('approvals.created_at').orderBy('approvals.id').limit(limit).execute();
    });
  }

  overdue(now: number): Promise<ApprovalRow[]> {
    return this.#query((db) =>
      db.selectFrom('approvals').selectAll().where('status', '=', OPEN).where('expires_at', '<=', now).execute(),
    );
  }
}
