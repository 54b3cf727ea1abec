import { createOpenAICompatible, type OpenAICompatibleProviderSettings } from '@ai-sdk/openai-compatible';
import { getOrCreate } from '../../lib/group-by.ts';
import { ChatStream } from './chat-stream.ts';
import type { Send } from './http-client.ts';
import { reasoningListsIn } from './reasoning-lists.ts';
import { type OptionalField, withoutFields } from './refused-fields.ts';
import type { Generate } from './reply.ts';

const STREAM_FIELDS = { stream: true, stream_options: { include_usage: true } };

/** A model that speaks Chat Completions. Its reply is streamed, and the library reads it once it is whole. */
export function chatModel(name: string, settings: OpenAICompatibleProviderSettings, send: Send): Generate {
  /** The library gives `fetch` nothing else of a request's own than its signal. */
  const streams = new WeakMap<AbortSignal, ChatStream>();
  const create = (refused: readonly OptionalField[]) =>
    createOpenAICompatible({
      ...settings,
      supportsStructuredOutputs: true,
      transformRequestBody: (body) =>
        withoutFields(refused.includes('stream') ? body : { ...body, ...STREAM_FIELDS }, refused),
      fetch: (url, init) => send(url, { ...init, collector: streams.get(init?.signal as AbortSignal) }),
    }).chatModel(name);
  // A model builds and compiles its schemas, which costs more than a request does.
  const models = new WeakMap<readonly OptionalField[], ReturnType<typeof create>>();
  return async (call, refused, onPiece) => {
    if (!refused.includes('stream')) streams.set(call.abortSignal, new ChatStream(onPiece));
    const result = await getOrCreate(models, refused, create).doGenerate(call);
    return { ...result, providerMetadata: reasoningListsIn(result.response?.body) };
  };
}
