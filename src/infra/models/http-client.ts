import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';

const MAX_REPLY_BYTES = 64 * 2 ** 20;

/** Pooled connections to the providers, behind as much of `fetch` as their libraries use. */
export class ProviderHttpClient {
  #pool: Promise<Dispatcher> | undefined;
  closed = false;

  readonly fetch: typeof fetch = async (input, { method = 'POST', headers, body, signal } = {}) => {
    // HTTPS_PROXY and NO_PROXY are honoured. Plain HTTP is for a server close by, and a model has its own timeout.
    const pool = await (this.#pool ??= import('undici').then(
      ({ EnvHttpProxyAgent }) =>
        new EnvHttpProxyAgent({ httpProxy: '', headersTimeout: 0, bodyTimeout: 0, maxResponseSize: MAX_REPLY_BYTES }),
    ));
    const { origin, pathname, search } = new URL(input instanceof Request ? input.url : input);
    const response = await pool.request({
      origin,
      path: pathname + search,
      method,
      headers: headers as Record<string, string>,
      body: body as string,
      signal,
    });
    const streamed = response.headers['content-type']?.includes('text/event-stream');
    const content = streamed ? (Readable.toWeb(response.body) as ReadableStream) : await response.body.arrayBuffer();
    return new Response(content, { status: response.statusCode, headers: response.headers as Record<string, string> });
  };

  async close(): Promise<void> {
    this.closed = true;
    await (await this.#pool)?.destroy();
  }
}
