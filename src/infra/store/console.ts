import type { Dialect, Query } from './dialect.ts';
import type { Visibility } from './journals.ts';
import type { SignInRow, SignOutRow, TallyRow } from './tables.ts';

/**
 * The `owner` of the tallies that are summed over all keys, so that an overview's cost does not grow with the number of
 * keys.
 */
export const EVERYONE = '';

const TALLY_KEY = ['span', 'owner', 'start', 'task_type', 'tool', 'process'];

/** The overview's tallies, sign-in links, and sessions that were signed out of. */
export class ConsoleQueries {
  readonly #query: Query;
  readonly #dialect: Dialect;

  constructor(query: Query, dialect: Dialect) {
    this.#query = query;
    this.#dialect = dialect;
  }

  putTallies(tallies: TallyRow[]): Promise<void> {
    const columns = [...TALLY_KEY, 'tally'];
    const rows = tallies.map((row) => ({ ...row }));
    return this.#query(() =>
      this.#dialect.write([{ table: 'tallies', action: 'upsert', key: TALLY_KEY, columns, rows }]),
    );
  }

  /** The tallies that a caller may see, chosen so that no call is counted twice. */
  async tallies(
    span: number,
    since: number,
    visible?: Visibility,
  ): Promise<Pick<TallyRow, 'start' | 'tool' | 'tally'>[]> {
    const read = (owner: string): Promise<Pick<TallyRow, 'start' | 'task_type' | 'tool' | 'tally'>[]> =>
      this.#query((db) =>
        db
          .selectFrom('tallies')
          .select(['start', 'task_type', 'tool', 'tally'])
          .where('span', '=', span)
          .where('owner', '=', owner)
          .where('start', '>=', since)
          .execute(),
      );
    if (!visible) return read(EVERYONE);
    const overseen = new Set(visible.overseen);
    const [own, all] = await Promise.all([read(visible.owner), overseen.size > 0 ? read(EVERYONE) : []]);
    return [...own.filter((row) => !overseen.has(row.task_type)), ...all.filter((row) => overseen.has(row.task_type))];
  }

  async removeTallies(span: number, before: number): Promise<void> {
    await this.#query((db) => db.deleteFrom('tallies').where('span', '=', span).where('start', '<', before).execute());
  }

  /** Stores a sign-in link, and deletes the links that have expired. */
  async addLink(link: SignInRow, now: number): Promise<void> {
    await this.#query((db) => db.deleteFrom('sign_ins').where('expires_at', '<=', now).execute());
    await this.#query((db) => db.insertInto('sign_ins').values(link).execute());
  }

  /** Deletes a sign-in link and returns it. If several processes ask at once, only one gets it. */
  takeLink(digest: string): Promise<SignInRow | undefined> {
    return this.#query(async (db) => {
      // Reading first means that a wrong code costs no write.
      const link = await db.selectFrom('sign_ins').select('digest').where('digest', '=', digest).executeTakeFirst();
      if (!link) return undefined;
      return db.deleteFrom('sign_ins').where('digest', '=', digest).returningAll().executeTakeFirst();
    });
  }

  /** Records a sign-out, and deletes those whose sessions have expired. */
  async addSignOut(signOut: SignOutRow, now: number): Promise<void> {
    await this.#query((db) => db.deleteFrom('sign_outs').where('expires_at', '<', now).execute());
    await this.#query((db) =>
      db
        .insertInto('sign_outs')
        .values(signOut)
        .onConflict((conflict) => conflict.doNothing())
        .execute(),
    );
  }

  async isSignedOut(digest: string): Promise<boolean> {
    const row = await this.#query((db) =>
      db.selectFrom('sign_outs').select('digest').where('digest', '=', digest).executeTakeFirst(),
    );
    return row !== undefined;
  }
}
