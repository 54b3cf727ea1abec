/**
 * Optimistic concurrency for the index: each change inserts the next number, so of two writers who read the same state
 * only one commits.
 */
export interface RevisionRow {
  seq: number;
}

export interface DocumentRow {
  id: string;
  title: string;
  /** JSON. */
  metadata: string;
  /** The file under `knowledge.paths` that it came from. Null for one that was posted. */
  source: string | null;
  /** From the metadata of a document that is one user's or one task's. */
  user_id: string | null;
  state_id: string | null;
  digest: string;
  /** Names the embedding model of its vectors. Empty if it has none. */
  model: string;
  passages: number;
  updated_at: number;
}

/** Ids are kept small and are reused, because they are indexes into the arrays in which a search adds up scores. */
export interface PassageRow {
  id: number;
  document_id: string;
  position: number;
  heading: string;
  text: string;
  /** Its terms, separated by spaces, so that it can be removed from exactly those posting lists. */
  terms: string;
}

/** The passages of one block that hold a term: see knowledge/index/postings.ts. */
export interface PostingRow {
  block: number;
  term: string;
  entries: string;
}

/** How many terms each passage of a block has, and 0 for a free id. */
export interface BlockRow {
  block: number;
  lengths: string;
  /** The revision that last changed a passage of the block. */
  revision: number;
}

/** A vector's signs, one bit each: see knowledge/index/sketches.ts. */
export interface SketchRow {
  id: number;
  model: string;
  bits: string;
}

export interface VectorRow {
  id: number;
  vector: Uint8Array | string;
}

/** A file whose documents are all in the index, as they were when its bytes had this digest. */
export interface FileRow {
  source: string;
  digest: string;
}

export interface KnowledgeTables {
  knowledge_revisions: RevisionRow;
  knowledge_documents: DocumentRow;
  knowledge_passages: PassageRow;
  knowledge_postings: PostingRow;
  knowledge_blocks: BlockRow;
  knowledge_sketches: SketchRow;
  knowledge_vectors: VectorRow;
  knowledge_files: FileRow;
}

/**
 * The index's tables. This is part of migration 001, so it must not change. No column needs an extension, so the tables
 * are the same whether or not embeddings are configured.
 */
export function knowledgeSchema(dialect: 'sqlite' | 'postgres'): string[] {
  const [keyed, bytewise, floats] =
    dialect === 'sqlite' ? ['without rowid', '', 'blob'] : ['', 'collate "C"', 'real[]'];
  return [
    `create table knowledge_revisions (seq integer primary key)`,
    `create table knowledge_documents (
      id text ${bytewise} primary key, title text not null, metadata text not null, source text, digest text not null,
      model text not null, passages integer not null, updated_at bigint not null, user_id text, state_id text)`,
    `create index knowledge_documents_by_user on knowledge_documents (user_id) where user_id is not null`,
    `create index knowledge_documents_by_task on knowledge_documents (state_id) where state_id is not null`,
    `create index knowledge_documents_by_source on knowledge_documents (source) where source is not null`,
    `create table knowledge_passages (
      id integer primary key, document_id text ${bytewise} not null, position integer not null, heading text not null,
      text text not null, terms text not null)`,
    `create index knowledge_passages_by_document on knowledge_passages (document_id)`,
    `create table knowledge_postings (
      block integer not null, term text ${bytewise} not null, entries text not null, primary key (block, term)) ${keyed}`,
    `create table knowledge_blocks (block integer primary key, lengths text not null, revision integer not null)`,
    `create table knowledge_sketches (id integer primary key, model text not null, bits text not null)`,
    `create table knowledge_vectors (id integer primary key, vector ${floats} not null)`,
    `create table knowledge_files (source text primary key, digest text not null)`,
  ];
}
