import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { ModelConfig } from '../../config/models.ts';
import { backoff, pause } from '../../lib/delays.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import { failureOf, type ModelFailure, withoutSecrets } from './failure.ts';
import type { ProviderHttpClient } from './http-client.ts';
import { toPrompt } from './prompt.ts';
import { ProviderSchemas } from './provider-schemas.ts';
import { loadProvider, type Provider } from './providers.ts';
import { collectStream, toReply } from './reply.ts';
import type { Model, ModelReply, ModelRequest } from './types.ts';

/** A provider that asks for a longer wait is not waited for: the caller is told when to come back. */
const LONGEST_WAIT_MS = 60_000;

type LoadedProvider = Provider & { schemas: ProviderSchemas };

/** A provider's library throws a bare `TypeError` on an event about a part that never began. A lost connection has a cause. */
function explainDisorder(error: unknown): never {
  if (!(error instanceof TypeError) || error.cause) throw error;
  throw new Error("Its stream is not in the provider's format.", { cause: error });
}

/** A model behind a provider's API. */
export class RemoteModel implements Model {
  readonly name: string;
  readonly #config: ModelConfig;
  readonly #http: ProviderHttpClient;
  #provider: Promise<LoadedProvider> | undefined;

  constructor(config: ModelConfig, http: ProviderHttpClient) {
    this.name = config.name;
    this.#config = config;
    this.#http = http;
  }

  async ask(request: ModelRequest): Promise<ModelReply> {
    const provider = await (this.#provider ??= this.#load());
    const { signal } = request;
    let call = this.#callFor(provider, request);
    // A request is not retried once some of its text has reached the caller.
    let hasStreamed = false;
    const forwardText = (delta: string): void => {
      hasStreamed = true;
      request.onText?.(delta);
    };
    const onText = request.onText && forwardText;

    let retries = 0;
    while (!signal?.aborted && !this.#http.closed) {
      try {
        return await this.#send(provider, call, { signal, onText });
      } catch (error) {
        if (signal?.aborted || this.#http.closed) break;
        if (error instanceof Refusal) throw error;
        const failure = failureOf(error);
        // A server with no schema mode, or none for this schema, refuses the request before its model sees it.
        if (call.responseFormat && (failure.status === 400 || failure.status === 422)) {
          call = { ...call, responseFormat: undefined };
          continue;
        }
        const wait = failure.waitMs ?? backoff(retries + 1, { firstMs: 500, mostMs: 8000 });
        if (hasStreamed || !failure.retryable || wait > LONGEST_WAIT_MS || retries >= this.#config.max_retries)
          throw this.#refusal(failure);
        retries++;
        // llama.cpp answers 500 when a reply misses the schema, where the reply itself could still be read.
        if (failure.status === 500) call = { ...call, responseFormat: undefined };
        await pause(wait, signal);
      }
    }
    throw refuse('cancelled', `The request to the model ${this.name} was cancelled.`);
  }

  async #load(): Promise<LoadedProvider> {
    const provider = await loadProvider(this.#config, this.#http.fetch);
    return { ...provider, schemas: new ProviderSchemas(provider.dialect) };
  }

  #callFor({ dialect, schemas, key, options }: LoadedProvider, request: ModelRequest): LanguageModelV3CallOptions {
    const { base_url, images = !base_url, schema_mode, max_tokens, temperature } = this.#config;
    const { messages, tools = [], toolChoice, schema, maxTokens = max_tokens } = request;
    // Many models can no longer call a tool once their reply is bound to a schema.
    const output = schema && schema_mode && tools.length === 0 ? schemas.forOutput(schema) : undefined;
    const own = { ...options, ...(output && { strictJsonSchema: output.strict }), ...this.#config.options };
    return {
      prompt: toPrompt(messages, { images, textArguments: dialect === 'openai' || dialect === 'compatible' }),
      ...(tools.length > 0 && {
        tools: tools.map(({ name, description, inputSchema }) => ({
          type: 'function',
          name,
          description,
          inputSchema: schemas.forTool(inputSchema),
          // OpenAI would otherwise make every optional argument a required one.
          ...(dialect === 'openai' && { strict: false }),
        })),
        toolChoice: toolChoice && { type: toolChoice },
      }),
      responseFormat: output && { type: 'json', schema: output.schema },
      maxOutputTokens: maxTokens && Math.min(maxTokens, max_tokens ?? Infinity),
      temperature,
      providerOptions: Object.keys(own).length > 0 ? { [key]: own } : undefined,
    };
  }

  async #send(
    provider: Provider,
    call: LanguageModelV3CallOptions,
    { signal, onText }: Pick<ModelRequest, 'signal' | 'onText'>,
  ): Promise<ModelReply> {
    const { timeout } = this.#config;
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const timer = setTimeout(abort, timeout);
    signal?.addEventListener('abort', abort);
    try {
      const options = { ...call, abortSignal: controller.signal };
      if (!onText) return toReply(await provider.doGenerate(options));
      const { stream } = await provider.doStream({ ...options, includeRawChunks: true });
      const onPiece = (text: string): void => {
        timer.refresh();
        if (text) onText(text);
      };
      return toReply(await collectStream(stream, onPiece).catch(explainDisorder));
    } catch (error) {
      if (!controller.signal.aborted) throw error;
      throw refuse('timeout', `The model ${this.name} sent nothing for ${timeout / 1000} s.`, {
        hint: 'Try again, or raise its `timeout` in the config.',
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }

  #refusal({ message, status, waitMs }: ModelFailure): Refusal {
    const said = withoutSecrets(message, this.#config);
    return refuse('model_failed', `The model ${this.name} ${status ? `answered ${status}` : 'failed'}: ${said}`, {
      ...(status && { model_status: status }),
      ...((status === 401 || status === 403) && { hint: 'Check its `api_key` in the config.' }),
      ...(status === 404 && { hint: 'Check its `name`, and its `base_url`, which usually ends in /v1.' }),
      ...(waitMs !== undefined && { retry_after: Math.ceil(waitMs / 1000) }),
    });
  }
}
