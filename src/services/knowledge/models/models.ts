import { isAbsolute, resolve } from 'node:path';
import type { EmbeddingsConfig, LocalModelConfig } from '../../../config/knowledge.ts';
import type { Config } from '../../../config/load.ts';
import { ProviderHttpClient } from '../../../infra/models/http-client.ts';
import { within } from '../../../lib/delays.ts';
import { messageOf } from '../../../lib/errors.ts';
import { canonicalJson } from '../../../lib/json.ts';
import { type RefusalCode, refuse } from '../../../lib/refusal.ts';
import { Thread } from '../../../lib/worker-thread.ts';
import type { Issue } from '../../../lib/zod-parsing.ts';
import { conventionsOf, openEmbedder } from './embedder.ts';
import { endpointEncoder } from './endpoint.ts';
import type { LocalModel, LocalModels } from './local.ts';
import type { Embedder, Encoder, Reranker } from './types.ts';

const CLOSE_WITHIN_MS = 5000;

export interface LoadedModels {
  embedder?: Embedder;
  reranker?: Reranker;
}

function refuseWith(code: RefusalCode, what: string): (error: unknown) => never {
  return (error) => {
    throw refuse(code, `${what}: ${messageOf(error)}`);
  };
}

function localModel(config: LocalModelConfig, task: LocalModel['task'], dir: string): LocalModel {
  const isFolder = config.name.startsWith('.') || isAbsolute(config.name);
  return { ...config, name: isFolder ? resolve(dir, config.name) : config.name, task, dir };
}

/** The models that the config names, loaded once. A failure is a refusal that names the setting and the fix. */
export class SearchModels {
  readonly #closing: AbortSignal;
  readonly #transport = new ProviderHttpClient();
  readonly #thread = new Thread<LocalModels>('services/knowledge/models/worker.js');
  #lastCall: Promise<unknown> = Promise.resolve();
  #cached: { key: string; loaded: Promise<LoadedModels> } | undefined;

  constructor(closing: AbortSignal) {
    this.#closing = closing;
  }

  /** `prepare` runs before an embedding model is loaded, and its failure counts as that of the model. */
  load({ knowledge: { embeddings, reranker }, dir }: Config, prepare?: () => Promise<void>): Promise<LoadedModels> {
    const key = canonicalJson({ embeddings, reranker });
    if (this.#cached?.key === key) return this.#cached.loaded;
    const loadBoth = async (): Promise<LoadedModels> => ({
      embedder: embeddings && (await this.#embedder(embeddings, dir, prepare)),
      reranker: reranker && (await this.#reranker(reranker, dir)),
    });
    const loaded = loadBoth();
    this.#cached = { key, loaded };
    loaded.catch(() => (this.#cached = undefined));
    return loaded;
  }

  /** Waits for the last call first, since stopping a thread in the middle of native code can crash the process. */
  async close(): Promise<void> {
    await this.#transport.close();
    await within(CLOSE_WITHIN_MS, this.#lastCall);
    await this.#thread.stop();
  }

  async #embedder(config: EmbeddingsConfig, dir: string, prepare?: () => Promise<void>): Promise<Embedder> {
    const what = `The model ${config.name} (knowledge.embeddings)`;
    const open = async (): Promise<Embedder> => {
      await prepare?.();
      return openEmbedder(config, await this.#encoder(config, dir));
    };
    const embedder = await open().catch(refuseWith('model_not_configured', `${what} cannot be used`));
    const failed = refuseWith('model_failed', `${what} failed`);
    return {
      ...embedder,
      documents: (texts) => embedder.documents(texts).catch(failed),
      query: (text) => embedder.query(text).catch(failed),
    };
  }

  async #encoder(config: EmbeddingsConfig, dir: string): Promise<Encoder> {
    if (config.provider === 'openai') return endpointEncoder(config, this.#transport.fetch, this.#closing);
    const model = { ...localModel(config, 'feature-extraction', dir), pooling: conventionsOf(config).pooling };
    return {
      // A query shares the thread, and so waits for one passage at most.
      batchSize: 1,
      encode: (texts) => this.#onThread((thread) => thread.call('embed', model, texts)),
      canRead: (text) => this.#onThread((thread) => thread.call('canRead', model, text)),
    };
  }

  async #reranker(config: LocalModelConfig, dir: string): Promise<Reranker> {
    const what = `The model ${config.name} (knowledge.reranker)`;
    const model = localModel(config, 'text-classification', dir);
    const rerank: Reranker = (query, texts) => this.#onThread((thread) => thread.call('rerank', model, query, texts));
    await rerank('a query', ['a passage']).catch(refuseWith('model_not_configured', `${what} cannot be used`));
    return (query, texts) => rerank(query, texts).catch(refuseWith('model_failed', `${what} failed`));
  }

  async #onThread<T>(call: (thread: Thread<LocalModels>) => Promise<T>): Promise<T> {
    this.#closing.throwIfAborted();
    const answer = call(this.#thread);
    this.#lastCall = Promise.allSettled([this.#lastCall, answer]).then(() => {});
    return answer;
  }
}

/** Loads the config's models once, to see whether they can be. */
export async function modelIssues(config: Config): Promise<Issue[]> {
  const models = new SearchModels(new AbortController().signal);
  try {
    await models.load(config);
    return [];
  } catch (error) {
    return [{ path: ['knowledge'], message: messageOf(error) }];
  } finally {
    await models.close();
  }
}
