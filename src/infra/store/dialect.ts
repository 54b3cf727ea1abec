import type { Kysely, RawBuilder } from 'kysely';
import type { BulkWrite } from './changes.ts';
import type { Tables } from './tables.ts';

/** What differs between the databases. Every query is written once, on `db`. */
export interface Dialect {
  name: 'sqlite' | 'postgres';
  db: Kysely<Tables>;
  /** A connection apart, for what must not wait behind other queries. */
  urgent?: Kysely<Tables>;
  /** Whether other processes may be writing too. */
  shared: boolean;
  /** The database's own clock, in milliseconds. */
  now: RawBuilder<number>;
  /** Applies the writes as one transaction that is on disk when this returns. */
  write(writes: BulkWrite[]): Promise<void>;
  /** Settles a `write` that has ended, without waiting for the event loop to come to it. */
  poll?(): void;
  /** Whether a failed write lost a race, and so certainly changed nothing. */
  isConflict(error: unknown): boolean;
  /** Rewrites the store's files without what was deleted from them. False if a reader kept it from finishing. */
  compact?(): Promise<boolean>;
  close(): Promise<void>;
}

/** Runs a query, and turns its failure into the refusal `store_unavailable`. */
export type Query = <T>(run: (db: Kysely<Tables>) => Promise<T>) => Promise<T>;
