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
import { FileSync } from './files/sync.ts';
import { KnowledgeIndex } from './index/index.ts';
import { type LoadedModels, SearchModels } from './models/models.ts';
import { retrieve } from './retrieve.ts';
import { SyncLoop } from './sync-loop.ts';
import type { Search } from './types.ts';

/** How long after a server's start, or a change of its settings, a search waits for the index to catch up. */
const PATIENCE_MS = 15_000;
const CATCHING_UP =
  'The index is still catching up with the files or the embedding model, so documents may be missing.';

function requireGrant(caller: Caller, grant: KnowledgeGrant): void {
  requireKey(caller, `${grant} knowledge here`);
  if (caller.role.knowledge.has(grant)) return;
  throw refuse('forbidden', `The role ${caller.roleName} may not ${grant} knowledge.`, {
    hint: `Add ${grant} to roles.${caller.roleName}.knowledge.`,
  });
}

function viewOf({ id, title, metadata, source, passages, updated_at }: DocumentRow): DocumentView {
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
  readonly #mirror: FileSync;
  readonly #models = new SearchModels(this.#closing.signal);
  readonly #logged = new Set<string>();
  #keeper: SyncLoop | undefined;
  #serving = false;

  constructor(deps: KnowledgeDeps) {
    this.#deps = deps;
    this.#index = new KnowledgeIndex(deps, this.#closing.signal);
    this.#mirror = new FileSync(deps, this.#index, this.#closing.signal);
  }

  /** Loads the models and reads the files from now on. Without this, the first use does, and waits for it. */
  start(): void {
    this.#serving = true;
    this.#keep();
  }

  /** Must be called after every reload of the config. */
  configure(config: Config): void {
    this.#keeper?.configure(config);
  }

  /** For Taskward's own parts, which have already decided that the asker may. */
  async search(search: Search): Promise<Hit[]> {
    return (await this.find(search)).results;
  }

  /** `search`, with what the asker should know about its results. */
  async find(search: Search): Promise<SearchResponse> {
    const behind = await this.#caughtUp();
    const { results, notices } = await retrieve(this.#index, await this.#load(), search);
    for (const notice of notices)
      if (this.#logged.size < this.#logged.add(notice).size) this.#deps.log.warn(`Knowledge: ${notice}`);
    return { results, notices: [...behind, ...notices] };
  }

  async searchFor(
    caller: Caller,
    { query, top_k, filter, task_type, without }: SearchRequest,
  ): Promise<SearchResponse> {
    requireGrant(caller, 'search');
    return this.find({ query, topK: top_k, filter, taskType: task_type, without });
  }

  async list(caller: Caller, { after = '', limit }: DocumentListRequest): Promise<DocumentList> {
    requireGrant(caller, 'search');
    const notices = await this.#caughtUp();
    const rows = await this.#deps.store.knowledge.documents(after, limit + 1);
    const documents = rows.slice(0, limit).map(viewOf);
    const next = rows.length > limit ? documents.at(-1)?.id : undefined;
    return { documents, next, problems: this.#mirror.problems, notices };
  }

  /** The documents can be found once this returns. */
  async add(caller: Caller, documents: Document[]): Promise<Ingested> {
    requireGrant(caller, 'ingest');
    const { changed, conflicts: held } = await this.#index.put(documents, (await this.#load()).embedder);
    if (held.length === 0) return { indexed: changed, unchanged: documents.length - changed };
    throw refuse('conflict', 'Some ids belong to files under knowledge.paths. The other documents were added.', {
      errors: held.slice(0, 50).map(({ id, source }) => ({ path: 'documents', message: `${id} is from ${source}` })),
      hint: 'Edit the file, or choose another id.',
    });
  }

  async remove(caller: Caller, id: string): Promise<DocumentView> {
    requireGrant(caller, 'ingest');
    await this.#caughtUp();
    const row = await this.#deps.store.knowledge.document(id);
    if (!row) throw refuse('not_found', `There is no document ${id}.`);
    if (row.source !== null)
      throw refuse('conflict', `${id} is from ${row.source}, under knowledge.paths.`, { hint: 'Remove it there.' });
    await this.#index.remove([row]);
    return viewOf(row);
  }

  /** Removes the documents of tasks that have ended, and those of `userId`. Says how many there were. */
  async removePrivate(userId?: string): Promise<number> {
    const documents = await this.#deps.store.knowledge.removableDocuments(userId);
    await this.#index.remove(documents);
    return documents.length;
  }

  async close(): Promise<void> {
    this.#closing.abort(refuse('cancelled', 'Taskward is stopping.'));
    await Promise.all([this.#models.close(), this.#mirror.close(), this.#keeper?.close()]);
    await this.#index.close();
  }

  #load(config = this.#deps.config.current): Promise<LoadedModels> {
    return this.#models.load(config, () => this.#index.enableVectors());
  }

  #keep(): SyncLoop {
    this.#closing.signal.throwIfAborted();
    return (this.#keeper ??= new SyncLoop(this.#deps, this.#closing.signal, (config) => this.#catchUp(config)));
  }

  async #catchUp(config: Config): Promise<void> {
    await this.#mirror.sync(config, async () => (await this.#load(config)).embedder);
    const { embedder } = await this.#load(config);
    const embedded = embedder && (await this.#index.embedMissing(embedder));
    if (embedded) this.#deps.log.info(`Knowledge: embedded ${embedded} documents anew.`);
  }

  /** Waits for the index, within reason, and says what it still lacks. */
  async #caughtUp(): Promise<string[]> {
    const keeper = this.#keep();
    if (keeper.catchingUp) {
      const { since, ended } = keeper.catchingUp;
      await (this.#serving ? within(Math.max(0, since + PATIENCE_MS - performance.now()), ended) : ended);
    }
    if (keeper.failure) return [`The index may be out of date. ${keeper.failure}`];
    return keeper.catchingUp ? [CATCHING_UP] : [];
  }
}
