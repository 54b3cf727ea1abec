import { type DatabaseConnection, DummyDriver, type QueryResult } from 'kysely';
import { Thread } from '../../../lib/worker-thread.ts';
import type { SqliteDatabase } from './database.ts';

/** Runs reads on a thread of their own, which starts with the first. It has no transactions. */
export class ReaderDriver extends DummyDriver {
  readonly #reader: Thread<SqliteDatabase>;

  constructor(file: string) {
    super();
    this.#reader = new Thread('infra/store/sqlite/worker.js', { file, readonly: true });
  }

  override acquireConnection(): Promise<DatabaseConnection> {
    return Promise.resolve({
      executeQuery: ({ sql, parameters }) => this.#reader.call('query', sql, parameters) as Promise<QueryResult<never>>,
      streamQuery: refuseStream,
    });
  }

  override async destroy(): Promise<void> {
    if (this.#reader.running) await this.#reader.call('close').catch(() => {});
    await this.#reader.stop();
  }
}

export function refuseStream(): never {
  throw new Error('Read a page at a time in place of a stream.');
}
