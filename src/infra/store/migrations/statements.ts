import { type Kysely, type Migration, sql } from 'kysely';

/** A migration made of plain SQL statements. */
export function statements(...list: string[]): Migration {
  return {
    up: async (db: Kysely<unknown>) => {
      for (const statement of list) await sql.raw(statement).execute(db);
    },
  };
}
