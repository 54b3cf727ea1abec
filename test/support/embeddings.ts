import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

interface Request {
  model: string;
  input: string[];
}

export interface Embeddings {
  /** The value of `knowledge.embeddings` in a config. */
  config: { provider: 'openai'; name: string; base_url: string };
  /** How many texts it has embedded. */
  embedded: number;
  /** Set to answer with something else. */
  answer?: (request: Request) => { status: number; body: unknown } | undefined;
  close(): void;
}

/**
 * A server that speaks OpenAI's `/embeddings`. A text's vector is the sum of a random vector for each of its distinct
 * words, which differs from model to model. A word in `synonyms` counts as the word that it maps to.
 */
export async function serveEmbeddings(synonyms: Record<string, string> = {}, dimensions = 384): Promise<Embeddings> {
  const known = new Map<string, Int8Array>();
  const vectorOf = (model: string, text: string): number[] => {
    const sum = new Int32Array(dimensions);
    for (const word of new Set(text.toLowerCase().match(/\w+/g))) {
      const key = `${model} ${Object.hasOwn(synonyms, word) ? synonyms[word] : word}`;
      let vector = known.get(key);
      if (!vector) {
        const parts = Array.from({ length: dimensions / 64 }, (_, part) => hash('sha512', `${part} ${key}`, 'buffer'));
        known.set(key, (vector = Int8Array.from(Buffer.concat(parts), (byte) => (byte & 1) * 2 - 1)));
      }
      for (let at = 0; at < dimensions; at++) sum[at]! += vector[at]!;
    }
    return Array.from(sum);
  };
  const server = createServer((request, response) => {
    void (json(request) as Promise<Request>).then((asked) => {
      const data = asked.input.map((text, index) => ({ index, embedding: vectorOf(asked.model, text) }));
      const { status, body } = embeddings.answer?.(asked) ?? { status: 200, body: { data } };
      embeddings.embedded += data.length;
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const base_url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const embeddings: Embeddings = {
    config: { provider: 'openai', name: 'scripted', base_url },
    embedded: 0,
    close: () => server.close().closeAllConnections(),
  };
  return embeddings;
}
