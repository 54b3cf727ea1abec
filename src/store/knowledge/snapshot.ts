import type { Kysely } from 'kysely';
import type { Tables } from '../tables.ts';
import type { Adapter } from './adapters.ts';
import type { BlockRow, DocumentRow, PassageRow, PostingRow } from './tables.ts';

/** Up to this many vectors are all compared in full. Past it, their sketches choose the `SHORTLIST` that are. */
const EXACT_UP_TO = 5000;
const SHORTLIST = 500;

export type FoundRow = Omit<PassageRow, 'terms'> & Pick<DocumentRow, 'title' | 'metadata'>;

export interface VectorQuery {
  vector: Float32Array;
  model: string;
  limit: number;
  /** One byte for each passage id: 1 if it may be found. Left out, all may. */
  mask?: Uint8Array;
  /** How many may be found. */
  among: number;
}

/** The index as it was at one moment. These reads can be slow, so they belong on a worker thread. */
export class Snapshot {
  readonly #db: Kysely<Tables>;
  readonly #adapter: Adapter;

  constructor(db: Kysely<Tables>, adapter: Adapter) {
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

  /** The passages that are nearest by cosine, the nearest first. A vector of zeros has no distance. */
  nearest({ vector, model, limit, mask, among }: VectorQuery): Promise<{ id: number; distance: number | null }[]> {
    const adapter = this.#adapter;
    let eligible = this.#db.selectFrom('knowledge_sketches').select('id').where('model', '=', model);
    if (mask) eligible = eligible.where(adapter.marked(mask));
    if (among > EXACT_UP_TO) eligible = eligible.orderBy(adapter.hammingDistance(vector));
    return this.#db
      .selectFrom('knowledge_vectors')
      .select((eb) => ['id', eb.parens(adapter.cosineDistance(vector)).as('distance')])
      .where('id', 'in', eligible.limit(among > EXACT_UP_TO ? SHORTLIST : among))
      .orderBy('distance', (order) => order.asc().nullsLast())
      .limit(limit)
      .execute();
  }
}
