import { stat } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import type { Logger } from 'pino';
import type { KnowledgePath } from '../../../config/knowledge.ts';
import type { Config } from '../../../config/load.ts';
import type { Store } from '../../../infra/store/store.ts';
import { messageOf } from '../../../lib/errors.ts';
import { reportNew } from '../../../lib/report-new.ts';
import { Thread } from '../../../lib/worker-thread.ts';
import { batches } from '../batches.ts';
import type { KnowledgeIndex } from '../index/index.ts';
import type { Embedder } from '../models/types.ts';
import { describeProblem, type FileProblem, LOG_PREFIX, partlyRead } from '../problems.ts';
import { listFiles } from './list.ts';
import type { FileContents, readDocuments } from './read.ts';

const FILES_AT_ONCE = 32;

interface ChangedFile extends Required<FileContents> {
  source: string;
}

interface FileSyncDeps {
  store: Store;
  log: Logger;
}

/** Makes the index hold what the files under `knowledge.paths` hold. */
export class FileSync {
  /** The files that the last sync could not ingest. Their earlier contents stay in the index. */
  problems: FileProblem[] = [];
  readonly #store: Store;
  readonly #log: Logger;
  readonly #logNewProblems = reportNew<FileProblem>(
    (problem) => this.#warn(problem),
    ({ file, message }) => file + message,
  );
  readonly #index: KnowledgeIndex;
  readonly #signal: AbortSignal;
  readonly #reader = new Thread<{ readDocuments: typeof readDocuments }>('services/knowledge/files/worker.js');
  /** The result of reading each file, which is reused while the file's size and times stay the same. */
  readonly #lastReads = new Map<string, { stamp: string; digest?: string; problem?: string }>();

  constructor(deps: FileSyncDeps, index: KnowledgeIndex, signal: AbortSignal) {
    this.#store = deps.store;
    this.#log = deps.log;
    this.#index = index;
    this.#signal = signal;
  }

  async sync({ knowledge, dir }: Config, embedder: () => Promise<Embedder | undefined>): Promise<void> {
    const queries = this.#store.knowledge;
    const { files, problems, unreadable } = await listFiles(knowledge.paths, dir);
    const digests = new Map((await queries.files()).map(({ source, digest }) => [source, digest]));
    for (const source of digests.keys()) {
      if (files.has(source) || unreadable.some((path) => (resolve(dir, source) + sep).startsWith(join(path, sep))))
        continue;
      await this.#prune(source, []);
      await queries.removeFile(source);
      this.#lastReads.delete(source);
    }
    try {
      for (const batch of batches(files, FILES_AT_ONCE)) {
        const changed: ChangedFile[] = [];
        for (const [source, file] of batch) {
          this.#signal.throwIfAborted();
          try {
            const contents = await this.#read(source, file, digests.get(source));
            if (contents?.documents) changed.push({ source, digest: contents.digest, documents: contents.documents });
          } catch (error) {
            problems.push({ file: source, message: messageOf(error) });
          }
        }
        if (changed.length > 0) problems.push(...(await this.#ingest(changed, await embedder())));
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

  #warn(problem: FileProblem): void {
    this.#log.warn(LOG_PREFIX + describeProblem(problem));
  }

  async #read(source: string, file: KnowledgePath, indexedDigest?: string): Promise<FileContents | undefined> {
    const { size, mtimeMs, ctimeMs } = await stat(file.path);
    const stamp = `${size} ${mtimeMs} ${ctimeMs} ${file.encoding}`;
    const lastRead = this.#lastReads.get(source);
    if (lastRead?.stamp === stamp && lastRead.problem) throw new Error(lastRead.problem);
    if (lastRead?.stamp === stamp && lastRead.digest === indexedDigest) return;
    try {
      const contents = await this.#reader.call('readDocuments', file, source, indexedDigest);
      this.#lastReads.set(source, { stamp, digest: contents.digest });
      return contents;
    } catch (error) {
      this.#lastReads.set(source, { stamp, problem: messageOf(error) });
      throw error;
    }
  }

  /**
   * A file's row is stored before its documents, and its digest after them, so that a crash between is repaired later.
   */
  async #ingest(changed: ChangedFile[], embedder?: Embedder): Promise<FileProblem[]> {
    const queries = this.#store.knowledge;
    await queries.putFiles(changed.map(({ source }) => ({ source, digest: '' })));
    for (const { source, documents } of changed) await this.#prune(source, documents);
    const all = changed.flatMap(({ source, documents }) => documents.map((document) => ({ ...document, source })));
    for (const { source, metadata } of all) for (const problem of partlyRead(source, metadata)) this.#warn(problem);
    // Of two files that use one id, the first owns it.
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
