import { stat } from 'node:fs/promises';
import type { Logger } from 'pino';
import type { Config } from '../../../config/load.ts';
import type { Store } from '../../../infra/store/store.ts';
import { messageOf } from '../../../lib/errors.ts';
import { reportNew } from '../../../lib/report-new.ts';
import { Thread } from '../../../lib/worker-thread.ts';
import { batches } from '../batches.ts';
import type { KnowledgeIndex } from '../index/index.ts';
import type { Embedder } from '../models/types.ts';
import { type FileProblem, listFiles } from './list.ts';
import type { FileContents, readDocuments } from './read.ts';

const FILES_AT_ONCE = 32;

interface Changed extends Required<FileContents> {
  source: string;
}

interface FileSyncDeps {
  store: Store;
  log: Logger;
}

/** Makes the index hold what the files under `knowledge.paths` hold. */
export class FileSync {
  /** The files that the last pass could not take in. What each held when it was last read stays in the index. */
  problems: FileProblem[] = [];
  readonly #store: Store;
  readonly #log: Logger;
  readonly #logNewProblems = reportNew<FileProblem>(
    ({ file, message }) => this.#log.warn(`Knowledge: ${file} was not read. ${message}`),
    ({ file, message }) => file + message,
  );
  readonly #index: KnowledgeIndex;
  readonly #signal: AbortSignal;
  readonly #reader = new Thread<{ readDocuments: typeof readDocuments }>('services/knowledge/files/worker.js');
  /** What came of reading each file, for as long as its size and times stay the same. */
  readonly #seen = new Map<string, { stamp: string; digest?: string; problem?: string }>();

  constructor(deps: FileSyncDeps, index: KnowledgeIndex, signal: AbortSignal) {
    this.#store = deps.store;
    this.#log = deps.log;
    this.#index = index;
    this.#signal = signal;
  }

  async sync({ knowledge, dir }: Config, embedder: () => Promise<Embedder | undefined>): Promise<void> {
    const queries = this.#store.knowledge;
    const { files, problems } = await listFiles(knowledge.paths, dir);
    const digests = new Map((await queries.files()).map(({ source, digest }) => [source, digest]));
    for (const source of digests.keys()) {
      if (files.has(source)) continue;
      await this.#prune(source, []);
      await queries.removeFile(source);
      this.#seen.delete(source);
    }
    try {
      for (const batch of batches(files, FILES_AT_ONCE)) {
        const changed: Changed[] = [];
        for (const [source, file] of batch) {
          this.#signal.throwIfAborted();
          const reading = await this.#read(source, file, digests.get(source)).catch(
            (error: unknown) => void problems.push({ file: source, message: messageOf(error) }),
          );
          if (reading?.documents) changed.push({ source, digest: reading.digest, documents: reading.documents });
        }
        if (changed.length > 0) problems.push(...(await this.#take(changed, await embedder())));
      }
    } finally {
      // The parsers are large, and seldom needed again.
      await this.#reader.stop();
    }
    this.#logNewProblems(problems);
    this.problems = problems;
  }

  close(): Promise<void> {
    return this.#reader.stop();
  }

  async #read(source: string, file: string, indexed?: string): Promise<FileContents | undefined> {
    const { size, mtimeMs, ctimeMs } = await stat(file);
    const stamp = `${size} ${mtimeMs} ${ctimeMs}`;
    const seen = this.#seen.get(source);
    if (seen?.stamp === stamp && seen.problem) throw new Error(seen.problem);
    if (seen?.stamp === stamp && seen.digest === indexed) return;
    try {
      const reading = await this.#reader.call('readDocuments', file, source, indexed);
      this.#seen.set(source, { stamp, digest: reading.digest });
      return reading;
    } catch (error) {
      this.#seen.set(source, { stamp, problem: messageOf(error) });
      throw error;
    }
  }

  /** A file is noted before its documents are written and given its digest after, so a crash between loses no track. */
  async #take(changed: Changed[], embedder?: Embedder): Promise<FileProblem[]> {
    const queries = this.#store.knowledge;
    await queries.putFiles(changed.map(({ source }) => ({ source, digest: '' })));
    for (const { source, documents } of changed) await this.#prune(source, documents);
    const all = changed.flatMap(({ source, documents }) => documents.map((document) => ({ ...document, source })));
    const owners = new Map(all.toReversed().map(({ id, source }): [string, string | null] => [id, source]));
    const owned = all.filter(({ id, source }) => owners.get(id) === source);
    for (const { id, source } of (await this.#index.put(owned, embedder)).conflicts) owners.set(id, source);

    const clashes = new Map(
      all.filter(({ id, source }) => owners.get(id) !== source).map(({ id, source }) => [source, id]),
    );
    await queries.putFiles(
      changed.map(({ source, digest }) => ({ source, digest: clashes.has(source) ? '' : digest })),
    );
    return [...clashes].map(([file, id]) => ({ file, message: `The id ${id} belongs to ${owners.get(id)}.` }));
  }

  /** Removes the documents that a file no longer holds. */
  async #prune(source: string, kept: { id: string }[]): Promise<void> {
    const ids = new Set(kept.map(({ id }) => id));
    const stored = await this.#store.knowledge.documentsFrom(source);
    await this.#index.remove(stored.filter(({ id }) => !ids.has(id)).map((row) => ({ ...row, source })));
  }
}
