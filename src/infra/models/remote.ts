import type { JSONValue, LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { ModelConfig } from '../../config/models.ts';
import { backoff, pause } from '../../lib/delays.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import { withCacheBreakpoints, withValidThinking } from './anthropic.ts';
import { failureOf, type ModelFailure, Silence, withoutSecrets } from './failure.ts';
import type { ProviderHttpClient } from './http-client.ts';
import { toPrompt } from './prompt.ts';
import { ProviderSchemas } from './provider-schemas.ts';
import { loadProvider, type Provider } from './providers.ts';
import { fieldNamedIn, type OptionalField } from './refused-fields.ts';
import { BrokenStream, toReply } from './reply.ts';
import { addUsage, type Model, type ModelReply, type ModelRequest, toolCallsOf } from './types.ts';

/** A provider that asks for a longer wait is not waited for: the caller is told when to come back. */
const LONGEST_WAIT_MS = 60_000;
const BACKOFF = { firstMs: 500, mostMs: 8000 };

type LoadedProvider = Provider & { schemas: ProviderSchemas };

/** A model behind a provider's API. */
export class RemoteModel implements Model {
  readonly name: string;
  readonly #config: ModelConfig;
  readonly #http: ProviderHttpClient;
  #provider: Promise<LoadedProvider> | undefined;
  /** The fields that the server has refused in a request, which it then took without them. */
  #refused: readonly OptionalField[] = [];

  constructor(config: ModelConfig, http: ProviderHttpClient) {
    this.name = config.name;
    this.#config = config;
    this.#http = http;
  }

  async ask(request: ModelRequest): Promise<ModelReply> {
    const provider = await (this.#provider ??= this.#load());
    const call = this.#callFor(provider, request);
    if (provider.dialect !== 'anthropic') return this.#sendWithRetries(provider, call, request);

    const { prompt, bind } = withValidThinking(call);
    const { prompt_cache, options } = this.#config;
    call.prompt = prompt_cache
      ? withCacheBreakpoints(prompt, !!request.isConversation, options.cacheControl as JSONValue | undefined)
      : prompt;
    return bind(await this.#sendWithRetries(provider, call, request));
  }

  async #sendWithRetries(
    provider: Provider,
    call: LanguageModelV3CallOptions,
    request: ModelRequest,
  ): Promise<ModelReply> {
    const { signal } = request;
    let refused = this.#refused;
    let usage = { input_tokens: 0, output_tokens: 0, cached_tokens: 0 };
    let retries = 0;
    while (!signal?.aborted && !this.#http.closed) {
      const mayRetry = retries < this.#config.max_retries;
      let wait = 0;
      try {
        const reply = await this.#send(provider, call, refused, request);
        this.#refused = refused;
        usage = addUsage(usage, reply.usage);
        // A broken reply that has calls goes back to the model, with results that say why they were not made.
        const isLost = reply.finish === 'other' && toolCallsOf(reply.message).length === 0;
        if (!isLost || !mayRetry) return { ...reply, usage };
      } catch (error) {
        if (signal?.aborted || this.#http.closed) break;
        const failure = failureOf(error);
        const isInvalid = failure.refusedFor !== 'length' && (failure.status === 400 || failure.status === 422);
        const field = isInvalid && fieldNamedIn(failure.body ?? '', refused);
        if (field) {
          refused = [...refused, field];
          continue;
        }
        // A server with no schema mode, or none for this schema, refuses the request before its model sees it.
        if (call.responseFormat && isInvalid) {
          call = { ...call, responseFormat: undefined };
          continue;
        }
        wait = failure.waitMs ?? backoff(retries + 1, BACKOFF);
        if (!mayRetry || !failure.retryable || wait > LONGEST_WAIT_MS) throw this.#refusal(error, failure);
        // llama.cpp answers 500 when a reply misses the schema, where the reply itself could still be read.
        if (failure.status === 500) call = { ...call, responseFormat: undefined };
      }
      retries++;
      await request.onRetry?.();
      await pause(wait, signal);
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
      prompt: toPrompt(messages, {
        images,
        textArguments: dialect === 'openai' || dialect === 'compatible',
        alternates: dialect === 'compatible',
      }),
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
    refused: readonly OptionalField[],
    { signal, onText }: ModelRequest,
  ): Promise<ModelReply> {
    const { timeout } = this.#config;
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    const timer = setTimeout(abort, timeout);
    signal?.addEventListener('abort', abort);
    const onPiece = (text: string): void => {
      timer.refresh();
      if (text) onText?.(text);
    };
    try {
      const result = await provider.generate({ ...call, abortSignal: controller.signal }, refused, onPiece);
      // Claude takes a request that leaves no room for its reply, and ends that reply where the context does.
      if (result.finishReason.raw === 'model_context_window_exceeded')
        throw new BrokenStream('Its context window filled up during the reply.');
      return toReply(result);
    } catch (error) {
      throw controller.signal.aborted ? new Silence(`sent nothing for ${timeout / 1000} s.`) : error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }

  #refusal(error: unknown, { message, status, waitMs, refusedFor }: ModelFailure): Refusal {
    if (error instanceof Silence)
      return refuse('timeout', `The model ${this.name} ${message}`, {
        hint: 'Try again, or raise its `timeout` in the config.',
      });
    const said = withoutSecrets(message, this.#config);
    return refuse('model_failed', `The model ${this.name} ${status ? `answered ${status}` : 'failed'}: ${said}`, {
      ...(status && { model_status: status }),
      ...(refusedFor && { refused_for: refusedFor }),
      ...((status === 401 || status === 403) && { hint: 'Check its `api_key` in the config.' }),
      ...(status === 404 && { hint: 'Check its `name`, and its `base_url`, which usually ends in /v1.' }),
      ...(waitMs !== undefined && { retry_after: Math.ceil(waitMs / 1000) }),
    });
  }
}
