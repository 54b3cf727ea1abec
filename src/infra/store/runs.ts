import type { Dialect, Query } from './dialect.ts';
import { isVisible, type Visibility } from './journals.ts';
import type { ProcessQueries } from './processes.ts';
import type { JournalRow, RunRow } from './tables.ts';

export interface RunFilter {
  visible?: Visibility;
  journalId?: string;
  status?: string;
  /** Lists only runs older than this one. */
  after?: string;
  limit: number;
}

/** Finds runs. Their rows are written only through `Store.commit`. */
export class RunQueries {
  readonly #query: Query;
  readonly #dialect: Dialect;
  readonly #processes: ProcessQueries;

  constructor(query: Query, dialect: Dialect, processes: ProcessQueries) {
    this.#query = query;
    this.#dialect = dialect;
    this.#processes = processes;
  }

  get(id: string): Promise<RunRow | undefined> {
    return this.#query((db) => db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirst());
  }

  /** Newest first. */
  list({
    visible,
    journalId,
    status,
    after,
    limit,
  }: RunFilter): Promise<(RunRow & Pick<JournalRow, 'task_type' | 'user_id'>)[]> {
    return this.#query((db) => {
      let select = (this.#dialect.slowReads ?? db)
        .selectFrom('runs')
        .selectAll()
        .select((eb) => {
          const task = eb.selectFrom('journals').whereRef('journals.id', '=', 'runs.journal_id');
          return [task.select('task_type').as('task_type'), task.select('user_id').as('user_id')];
        });
      if (journalId) select = select.where('journal_id', '=', journalId);
      if (status) select = select.where('status', '=', status);
      if (visible) {
        select = select.where((eb) =>
          eb.exists(
            eb
              .selectFrom('journals')
              .select('id')
              .whereRef('journals.id', '=', 'runs.journal_id')
              .where(isVisible(visible)),
          ),
        );
      }
      if (after) {
        const last = db.selectFrom('runs').select(['created_at', 'id']).where('id', '=', after);
        select = select.where((eb) => eb(eb.refTuple('created_at', 'id'), '<', last.$asTuple('created_at', 'id')));
      }
      return select.orderBy('created_at', 'desc').orderBy('id', 'desc').limit(limit).execute();
    });
  }

  /** How many runs are due and have no runner. */
  async queued(): Promise<number> {
    const { count } = await this.#query((db) =>
      db
        .selectFrom('runs')
        .select(({ fn }) => fn.countAll<number>().as('count'))
        .where((eb) => eb('due', '=', eb.lit(1)))
        .where('process', 'is', null)
        .executeTakeFirstOrThrow(),
    );
    return count;
  }

  /** The tasks whose run this process holds. */
  async heldBy(process: string): Promise<Set<string>> {
    const rows = await this.#query((db) =>
      db
        .selectFrom('runs')
        .select('journal_id')
        .where((eb) => eb('due', '=', eb.lit(1)))
        .where('process', '=', process)
        .execute(),
    );
    return new Set(rows.map(({ journal_id }) => journal_id));
  }

  /** The runs that are due, and are held by no live process other than `self`. Oldest first. */
  claimable(self: string, limit: number): Promise<Pick<RunRow, 'journal_id' | 'process'>[]> {
    const { shared } = this.#dialect;
    return this.#query((db) => {
      const others = this.#processes.living(db).where('id', '!=', self);
      return db
        .selectFrom('runs')
        .select(['journal_id', 'process'])
        .where((eb) => eb('due', '=', eb.lit(1)))
        .$if(shared, (due) => due.where((eb) => eb.or([eb('process', 'is', null), eb('process', 'not in', others)])))
        .orderBy('created_at')
        .limit(limit)
        .execute();
    });
  }
}
