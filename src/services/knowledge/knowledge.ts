import type { Logger } from 'pino';
import type { KnowledgeGrant } from '../../config/knowledge.ts';
import type { LiveConfig } from '../../config/live.ts';
import type { Config } from '../../config/load.ts';
import { type Caller, requireKey } from '../../core/auth/caller.ts';
import type { DocumentRow } from '../../infra/store/knowledge/tables.ts';
import type { Store } from '../../infra/store/store.ts';
import type {
  Document,
  DocumentList,
  DocumentListRequest,
  DocumentPage,
  DocumentRequest,
  DocumentView,
  Hit,
  Ingested,
  SearchRequest,
  SearchResponse,
} from '../../lib/contracts/knowledge.ts';
import { within } from '../../lib/delays.ts';
import { type JsonObject, parseJson } from '../../lib/json.ts';
import { refuse } from '../../lib/refusal.ts';
import type { Clock } from '../../lib/runtime.ts';
import { documentsFor } from './browse.ts';
import { FileSync } from './files/sync.ts';
import { KnowledgeIndex } from './index/index.ts';
import { type LoadedModels, SearchModels } from './models/models.ts';
import { asShown } from './passages.ts';
import { describeFailure, describeProblem, LOG_PREFIX, partlyRead } from './problems.ts';
import { retrieve } from './retrieve.ts';
import { SyncLoop } from './sync-loop.ts';
import type { Search } from './types.ts';
import { isUntrusted, labelIfUntrusted } from './untrusted.ts';

/** How long after a server's start, or a change of its settings, a search waits for the index to catch up. */
const MAX_WAIT_MS = 15_000;
const MAX_PARTLY_READ = 1000;
const CATCHING_UP =
  'The index is still catching up with the files or the embedding model, so documents may be missing.';

function requireGrant(caller: Caller, grant: KnowledgeGrant): void {
  requireKey(caller, `${grant} knowledge here`);
  if (caller.role.knowledge.has(grant)) return;
  throw refuse('forbidden', `The role ${caller.roleName} may not ${grant} knowledge.`, {
    hint: `Add ${grant} to roles.${caller.roleName}.knowledge.`,
  });
}

function documentView({ id, title, metadata, source, passages, updated_at }: DocumentRow): DocumentView {
  const rest = { file: source ?? undefined, passages, updated_at: new Date(updated_at).toISOString() };
  return { id, title, metadata: parseJson(metadata) as JsonObject, ...rest };
}

interface KnowledgeDeps {
  config: LiveConfig;
  store: Store;
  log: Logger;
  clock: Clock;
}

/** The documents that prompts and the search tool draw on. */
export class Knowledge {
  readonly #deps: KnowledgeDeps;
  readonly #closing = new AbortController();
  readonly #index: KnowledgeIndex;
  readonly #files: FileSync;
  readonly #models = new SearchModels(this.#closing.signal);
  readonly #loggedNotices = new Set<string>();
  #syncLoop: SyncLoop | undefined;
  #serving = false;

  constructor(deps: KnowledgeDeps) {
    this.#deps = deps;
    this.#index = new KnowledgeIndex(deps, this.#closing.signal);
    this.#files = new FileSync(deps, this.#index, this.#closing.signal);
  }

  /** Loads the models and reads the files from now on. Without this, the first use does, and waits for it. */
  start(): void {
    this.#serving = true;
    this.#ensureSyncLoop();
  }

  /** Must be called after every reload of the config. */
  configure(config: Config): void {
    this.#syncLoop?.configure(config);
  }

  /** Checks no permission. It is for other components, which have already done that. */
  async search(search: Search): Promise<Hit[]> {
    return (await this.find(search)).results;
  }

  /** Like `search`, and also gives notices about the results, such as that the index is behind. */
  async find(search: Search): Promise<SearchResponse> {
    const indexNotices = await this.#waitForIndex();
    const { results, notices } = await retrieve(this.#index, await this.#loadModels(), search);
    for (const notice of notices) {
      if (!this.#loggedNotices.has(notice)) this.#deps.log.warn(LOG_PREFIX + notice);
      this.#loggedNotices.add(notice);
    }
    const { knowledge } = this.#deps.config.current;
    const gaps = new Set(results.flatMap((hit) => partlyRead(hit.document_id, hit.metadata)).map(describeProblem));
    return {
      results: results.map((hit) => labelIfUntrusted(hit, knowledge)),
      notices: [...indexNotices, ...notices, ...gaps],
    };
  }

  async searchFor(
    caller: Caller,
    { query, top_k, filter, task_type, without }: SearchRequest,
  ): Promise<SearchResponse> {
    requireGrant(caller, 'search');
    return this.find({ query, topK: top_k, filter, taskType: task_type, without });
  }

  async list(caller: Caller, { task_type, after = '', limit }: DocumentListRequest): Promise<DocumentList> {
    requireGrant(caller, 'search');
    const notices = await this.#waitForIndex();
    const rows = await documentsFor(this.#deps.store, task_type, after, limit + 1);
    const documents = rows.slice(0, limit).map(documentView);
    const next = rows.length > limit ? documents.at(-1)?.id : undefined;
    const marked = await this.#deps.store.knowledge.documentsWith('not_read', MAX_PARTLY_READ);
    const gaps = marked.map(documentView).flatMap(({ id, file = id, metadata }) => partlyRead(file, metadata));
    return { documents, next, problems: [...this.#files.problems, ...gaps], notices };
  }

  async read(caller: Caller, id: string, { after, limit }: DocumentRequest): Promise<DocumentPage> {
    requireGrant(caller, 'search');
    const { store, config } = this.#deps;
    const view = documentView(await this.#requireDocument(id));
    const content = (await store.knowledge.passages(id, after, limit)).map((each) => ({ ...each, ...asShown(each) }));
    const next = after + limit < view.passages ? after + limit : undefined;
    return { ...view, untrusted: isUntrusted(id, view.metadata, config.current.knowledge) || undefined, content, next };
  }

  /** The documents can be found once this returns. */
  async add(caller: Caller, documents: Document[]): Promise<Ingested> {
    requireGrant(caller, 'ingest');
    const { changed, conflicts } = await this.#index.put(documents, (await this.#loadModels()).embedder);
    if (conflicts.length === 0) return { indexed: changed, unchanged: documents.length - changed };
    throw refuse('conflict', 'Some ids belong to files under knowledge.paths. The other documents were added.', {
      errors: conflicts
        .slice(0, 50)
        .map(({ id, source }) => ({ path: 'documents', message: `${id} is from ${source}` })),
      hint: 'Edit the file, or choose another id.',
    });
  }

  async remove(caller: Caller, id: string): Promise<DocumentView> {
    requireGrant(caller, 'ingest');
    const row = await this.#requireDocument(id);
    if (row.source !== null)
      throw refuse('conflict', `${id} is from ${row.source}, under knowledge.paths.`, { hint: 'Remove it there.' });
    await this.#index.remove([row]);
    return documentView(row);
  }

  /** Removes the documents of tasks that have ended, and those of `userId`. Returns how many there were. */
  async removePrivate(userId?: string): Promise<number> {
    const documents = await this.#deps.store.knowledge.removableDocuments(userId);
    await this.#index.remove(documents);
    return documents.length;
  }

  async close(): Promise<void> {
    this.#closing.abort(refuse('cancelled', 'Taskward is stopping.'));
    await Promise.all([this.#models.close(), this.#files.close(), this.#syncLoop?.close()]);
    await this.#index.close();
  }

  async #requireDocument(id: string): Promise<DocumentRow> {
    await this.#waitForIndex();
    const row = await this.#deps.store.knowledge.document(id);
    if (!row) throw refuse('not_found', `There is no document ${id}.`);
    return row;
  }

  #loadModels(config = this.#deps.config.current): Promise<LoadedModels> {
    return this.#models.load(config, () => this.#index.enableVectors());
  }

  #ensureSyncLoop(): SyncLoop {
    this.#closing.signal.throwIfAborted();
    return (this.#syncLoop ??= new SyncLoop(this.#deps, this.#closing.signal, (config) => this.#catchUp(config)));
  }

  async #catchUp(config: Config): Promise<void> {
    await this.#files.sync(config, async () => (await this.#loadModels(config)).embedder);
    const { embedder } = await this.#loadModels(config);
    const embedded = embedder && (await this.#index.embedMissing(embedder));
    if (embedded) this.#deps.log.info(`Knowledge: embedded ${embedded} documents anew.`);
  }

  /** Waits for the index to catch up, for a limited time in a server. Returns notices if it is still behind. */
  async #waitForIndex(): Promise<string[]> {
    const syncLoop = this.#ensureSyncLoop();
    if (syncLoop.catchingUp) {
      const { since, ended } = syncLoop.catchingUp;
      await (this.#serving ? within(Math.max(0, since + MAX_WAIT_MS - performance.now()), ended) : ended);
    }
    if (syncLoop.failure) return [describeFailure(syncLoop.failure)];
    return syncLoop.catchingUp ? [CATCHING_UP] : [];
  }
}
