import type { EmbeddingsConfig } from '../../../config/knowledge.ts';
import { failureOf, withoutSecrets } from '../../../infra/models/failure.ts';
import { backoff, pause } from '../../../lib/delays.ts';
import type { Encoder } from './types.ts';

const RETRIES = 2;
const LONGEST_WAIT_MS = 20_000;

/** An embedding model behind OpenAI's `/embeddings`, or any server that speaks it. */
export async function endpointEncoder(
  config: Extract<EmbeddingsConfig, { provider: 'openai' }>,
  fetch: typeof globalThis.fetch,
  closing: AbortSignal,
): Promise<Encoder> {
  const { name, api_key, base_url = 'https://api.openai.com/v1', headers, dimensions, timeout } = config;
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const provider = createOpenAICompatible({ name: 'openai', baseURL: base_url, apiKey: api_key, headers, fetch });
  const model = provider.embeddingModel(name);

  const encode = async (values: string[], attempt = 1): Promise<Float32Array[]> => {
    try {
      const abortSignal = AbortSignal.timeout(timeout);
      const { embeddings } = await model.doEmbed({ values, abortSignal, providerOptions: { openai: { dimensions } } });
      return embeddings.map((vector) => Float32Array.from(vector));
    } catch (error) {
      const { message, status, retryable, waitMs = backoff(attempt) } = failureOf(error);
      const timedOut = (error as Error).name === 'TimeoutError';
      if (retryable && !timedOut && attempt <= RETRIES && waitMs <= LONGEST_WAIT_MS && (await pause(waitMs, closing)))
        return encode(values, attempt + 1);
      const redacted = withoutSecrets(message, config);
      const fix = 'Check its base_url, name and api_key.';
      throw new Error(`${status ? `It answered ${status}: ` : ''}${redacted.replace(/\.?$/, '.')} ${fix}`, {
        cause: error,
      });
    }
  };
  return { batchSize: 32, encode: (texts) => encode(texts) };
}
