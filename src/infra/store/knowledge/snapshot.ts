import type { Kysely } from 'kysely';
import type { Tables } from '../tables.ts';
import type { KnowledgeAdapter } from './adapters.ts';
import type { BlockRow, DocumentRow, PassageRow, PostingRow, SketchRow } from './tables.ts';

export type FoundRow = Omit<PassageRow, 'terms'> & Pick<DocumentRow, 'title' | 'metadata'>;

/** The index as it was at one moment. These reads can be slow, so they belong on a worker thread. */
export class IndexSnapshot {
  readonly #db: Kysely<Tables>;
  readonly #adapter: KnowledgeAdapter;

  constructor(db: Kysely<Tables>, adapter: KnowledgeAdapter) {
    this.#db = db;
    this.#adapter = adapter;
  }

  async revision(): Promise<number> {
    const query = this.#db.selectFrom('knowledge_revisions').select('seq').orderBy('seq', 'desc').limit(1);
    return (await query.executeTakeFirst())?.seq ?? 0;
  }

  blocks(): Promise<BlockRow[]> {
    return this.#db.selectFrom('knowledge_blocks').selectAll().orderBy('block').execute();
  }

  postings(blocks: number[], terms: string[]): Promise<PostingRow[]> {
    return this.#db
      .selectFrom('knowledge_postings')
      .selectAll()
      .where(this.#adapter.among('block', blocks))
      .where(this.#adapter.among('term', terms))
      .execute();
  }

  documents(ids: string[]): Promise<DocumentRow[]> {
    return this.#db.selectFrom('knowledge_documents').selectAll().where(this.#adapter.among('id', ids)).execute();
  }

  /** A page of the documents whose vectors are not from `model`. */
  documentsWithout(model: string, after: string, limit: number): Promise<DocumentRow[]> {
    return this.#db
      .selectFrom('knowledge_documents')
      .selectAll()
      .where('id', '>', after)
      .where('model', '!=', model)
      .orderBy('id')
      .limit(limit)
      .execute();
  }

  passagesOf(documentIds: string[]): Promise<PassageRow[]> {
    return this.#db
      .selectFrom('knowledge_passages')
      .selectAll()
      .where(this.#adapter.among('document_id', documentIds))
      .orderBy('position')
      .execute();
  }

  passages(ids: number[]): Promise<FoundRow[]> {
    return this.#db
      .selectFrom('knowledge_passages as p')
      .innerJoin('knowledge_documents as d', 'd.id', 'p.document_id')
      .select(['p.id', 'document_id', 'position', 'heading', 'text', 'title', 'metadata'])
      .where(this.#adapter.among('p.id', ids))
      .execute();
  }

  sketches(model: string, fromId: number, belowId: number): Promise<Omit<SketchRow, 'model'>[]> {
    return this.#db
      .selectFrom('knowledge_sketches')
      .select(['id', 'bits'])
      .where('id', '>=', fromId)
      .where('id', '<', belowId)
      .where('model', '=', model)
      .execute();
  }

  /** The passages among `ids` that are nearest by cosine distance, nearest first. A vector of zeros has no distance. */
  nearest(vector: Float32Array, ids: number[], limit: number): Promise<{ id: number; distance: number | null }[]> {
    return this.#db
      .selectFrom('knowledge_vectors')
      .select((eb) => ['id', eb.parens(this.#adapter.cosineDistance(vector)).as('distance')])
      .where(this.#adapter.among('id', ids))
      .orderBy('distance', (order) => order.asc().nullsLast())
      .limit(limit)
      .execute();
  }
}
