import { type Kysely, type Migration, sql } from 'kysely';

/** SQL that both dialects take as it stands. */
export function statements(...list: string[]): Migration {
  return {
    up: async (db: Kysely<unknown>) => {
      for (const statement of list) await sql.raw(statement).execute(db);
    },
  };
}
