import type { BulkWrite } from '../../../infra/store/changes.ts';
import type { KnowledgeAdapter } from '../../../infra/store/knowledge/adapters.ts';
import { IndexSnapshot } from '../../../infra/store/knowledge/snapshot.ts';
import type { DocumentRow } from '../../../infra/store/knowledge/tables.ts';
import { IndexWrites } from '../../../infra/store/knowledge/writes.ts';
import type { Document } from '../../../lib/contracts/knowledge.ts';
import { addTo } from '../../../lib/group-by.ts';
import { fingerprint } from '../../../lib/ids.ts';
import { type JsonObject, parseJson, stringifyJson } from '../../../lib/json.ts';
import { inContext, type Passage, passagesOf } from '../passages.ts';
import { Analyzer } from '../terms.ts';
import { PassageChange } from './change.ts';
import { labelsOf } from './labels.ts';
import { lengthsIn } from './postings.ts';

/** Raise this when passages are cut or analysed differently, so that a document is not skipped as unchanged. */
const INDEX_VERSION = 3;

export interface SourcedDocument extends Document {
  /** The file under `knowledge.paths` that it is from. */
  source?: string;
}

/** A document that is ready for its vectors, and then for the index. */
export interface SplitDocument {
  row: DocumentRow;
  passages: (Passage & { vector?: Float32Array })[];
  /** Set when it was read back from the index, so that a newer version is not overwritten. */
  onlyIfCurrent?: boolean;
}

/** A document with its owner: a file, or the API if it has no source. Only the owner can remove it. */
export type DocumentRef = Pick<DocumentRow, 'id' | 'source'>;

export interface WritePlan {
  writes: BulkWrite[];
  /** The documents that were left alone because they belong to a file, each with that file. */
  conflicts: DocumentRef[];
}

/** Does the slow part of an ingest on a worker thread. It only reads the store, and returns the writes to make. */
export class Planner {
  readonly #adapter: Promise<KnowledgeAdapter>;
  readonly #analyzer = new Analyzer();

  constructor(adapter: Promise<KnowledgeAdapter>) {
    this.#adapter = adapter;
  }

  /** Splits those of the documents that the index does not already hold as they are. */
  async split(documents: SourcedDocument[], model: string, now: number): Promise<SplitDocument[]> {
    const rows = await this.#read((snapshot) => snapshot.documents(documents.map(({ id }) => id)));
    const current = new Set(rows.filter((row) => !model || row.model === model).map(({ digest }) => digest));
    return documents.flatMap(({ id, title, text, metadata, source = null }) => {
      const digest = fingerprint(INDEX_VERSION, id, title, text, metadata, source);
      if (current.has(digest)) return [];
      const passages = passagesOf(text.trim() ? text : title);
      const { user_id, state_id } = metadata as { user_id?: string | number; state_id?: string };
      const owners = { user_id: user_id?.toString() ?? null, state_id: state_id ?? null };
      const row = { id, title, metadata: stringifyJson(metadata), source, digest, model, ...owners };
      return { row: { ...row, passages: passages.length, updated_at: now }, passages };
    });
  }

  /** The next few documents that have no vectors from `model`. */
  unembedded(model: string, after: string): Promise<SplitDocument[]> {
    return this.#read(async (snapshot) => {
      const rows = await snapshot.documentsWithout(model, after, 32);
      const byDocument = new Map<string, Passage[]>();
      for (const { document_id, heading, text } of await snapshot.passagesOf(rows.map(({ id }) => id)))
        addTo(byDocument, document_id, { heading, text });
      return rows.map((row) => ({
        row: { ...row, model },
        passages: byDocument.get(row.id) ?? [],
        onlyIfCurrent: true,
      }));
    });
  }

  /** The writes of one transaction, in which each document replaces its old version. */
  plan(splits: SplitDocument[], removals: DocumentRef[]): Promise<WritePlan> {
    return this.#read(async (snapshot, adapter) => {
      const writes = new IndexWrites(await snapshot.revision());
      const refs = [...splits.map(({ row }) => row), ...removals];
      const stored = new Map((await snapshot.documents(refs.map(({ id }) => id))).map((row) => [row.id, row]));
      const mayWrite = ({ id, source }: DocumentRef): boolean => (stored.get(id)?.source ?? source) === source;
      const put = splits.filter(({ row, onlyIfCurrent }) =>
        onlyIfCurrent ? stored.get(row.id)?.digest === row.digest : mayWrite(row),
      );
      const removedIds = removals.filter(({ id, source }) => stored.get(id)?.source === source).map(({ id }) => id);

      const newPassages = put.reduce((sum, { passages }) => sum + passages.length, 0);
      const old = await snapshot.passagesOf([...put.map(({ row }) => row.id), ...removedIds]);
      const change = new PassageChange(writes, adapter, lengthsIn(await snapshot.blocks(), newPassages), old);
      for (const id of removedIds) writes.remove('knowledge_documents', { id });
      for (const split of put) {
        writes.put('knowledge_documents', split.row);
        this.#addPassages(change, split);
      }
      await change.finish(snapshot);
      const conflicts = refs.filter((ref) => !mayWrite(ref)).flatMap(({ id }) => stored.get(id) ?? []);
      return { writes: writes.all, conflicts };
    });
  }

  async close(): Promise<void> {
    await (await this.#adapter).close();
  }

  #addPassages(change: PassageChange, { row, passages }: SplitDocument): void {
    const { id: document_id, title, metadata, model } = row;
    const labels = labelsOf(parseJson(metadata) as JsonObject);
    passages.forEach(({ vector, ...passage }, position) => {
      // The title counts twice.
      const counts = this.#analyzer.termsOf(`${title}\n${inContext(title, passage)}`);
      change.add({ document_id, position, ...passage, counts, labels, embedded: vector && { model, vector } });
    });
  }

  async #read<T>(read: (snapshot: IndexSnapshot, adapter: KnowledgeAdapter) => Promise<T>): Promise<T> {
    const adapter = await this.#adapter;
    return adapter.snapshot((db) => read(new IndexSnapshot(db, adapter), adapter));
  }
}
