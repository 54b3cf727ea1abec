import type { BulkWrite, ColumnValues } from '../changes.ts';
import type { KnowledgeTables } from './tables.ts';

const KEYS = {
  knowledge_documents: ['id'],
  knowledge_passages: ['id'],
  knowledge_postings: ['block', 'term'],
  knowledge_blocks: ['block'],
  knowledge_sketches: ['id'],
  knowledge_vectors: ['id'],
} as const;

type Indexed = keyof typeof KEYS;

/** One revision of the index. No row may be both put and removed. */
export class IndexWrites {
  readonly revision: number;
  readonly #writes = new Map<string, BulkWrite>();

  /** The writes commit only if the index is still at `readRevision`. */
  constructor(readRevision: number) {
    this.revision = readRevision + 1;
    this.#add('knowledge_revisions', 'insert', ['seq'], { seq: this.revision });
  }

  put<T extends Indexed>(table: T, row: KnowledgeTables[T]): void {
    this.#add(table, 'upsert', KEYS[table], row);
  }

  remove<T extends Indexed>(table: T, key: Partial<KnowledgeTables[T]>): void {
    this.#add(table, 'delete', KEYS[table], key);
  }

  get all(): BulkWrite[] {
    return [...this.#writes.values()];
  }

  #add(table: string, action: BulkWrite['action'], key: readonly string[], row: object): void {
    let write = this.#writes.get(table + action);
    if (!write) {
      write = { table, action, key, columns: Object.keys(row), rows: [] };
      this.#writes.set(table + action, write);
    }
    write.rows.push(row as ColumnValues);
  }
}
