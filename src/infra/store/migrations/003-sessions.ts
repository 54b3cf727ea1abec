import type { Migration } from 'kysely';

/** Console sessions that were signed out of, each kept until it would have expired. */
export const sessions: Migration = {
  up: (db) =>
    db.schema
      .createTable('sign_outs')
      .addColumn('digest', 'text', (column) => column.primaryKey())
      .addColumn('expires_at', 'bigint', (column) => column.notNull())
      .execute(),
};
