import type { EmbeddingsConfig } from '../../../config/knowledge.ts';
import { fingerprint } from '../../../lib/ids.ts';
import { passagesOf } from '../passages.ts';
import type { Embedder, Encoder } from './types.ts';

/** The prefixes and the pooling that a model was trained with, judged by its name unless the config sets them. */
export function conventionsOf(config: EmbeddingsConfig): {
  query_prefix: string;
  document_prefix: string;
  pooling: string;
} {
  const isE5 = /\be5-(small|base|large)\b(?!-instruct)/i.test(config.name);
  const { query_prefix = isE5 ? 'query: ' : '', document_prefix = isE5 ? 'passage: ' : '' } = config;
  const pooling = ('pooling' in config && config.pooling) || (/\bbge-/i.test(config.name) ? 'cls' : 'mean');
  return { query_prefix, document_prefix, pooling };
}

/** Tries the encoder once, which loads a local model and shows how long its vectors are. */
export async function openEmbedder(config: EmbeddingsConfig, encoder: Encoder): Promise<Embedder> {
  const { query_prefix, document_prefix, pooling } = conventionsOf(config);
  const size = (await encoder.encode(['dimensions']))[0]?.length ?? 0;
  const encode = async (prefix: string, texts: string[]): Promise<Float32Array[]> => {
    const vectors = await encoder.encode(texts.map((text) => prefix + text));
    const isValid = (vector: Float32Array): boolean => vector.length === size && vector.every(Number.isFinite);
    if (size > 0 && vectors.length === texts.length && vectors.every(isValid)) return vectors;
    throw new Error(`It did not give one vector of ${size} numbers for each text.`);
  };
  return {
    id: fingerprint(config.provider, config.name, document_prefix, pooling, size).slice(0, 8),
    batchSize: encoder.batchSize,
    documents: (texts) => encode(document_prefix, texts),
    // A model's input is limited, so a long query is embedded as the sum of the vectors of its parts.
    query: async (text) => {
      if ((await encoder.canRead?.(text)) === false) return;
      const parts = await encode(
        query_prefix,
        passagesOf(text).map((part) => part.text),
      );
      return parts.reduce((sum, part) => sum.map((value, index) => value + part[index]!));
    },
  };
}
