import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import type { Dispatcher } from 'undici';
import { MAX_RESULT_VALUES, requireFewValues } from '../../lib/json.ts';

const MAX_REPLY_BYTES = 64 * 2 ** 20;

/** Turns the data of a stream's events into one JSON text. */
export interface EventCollector {
  add(data: string): void;
  end(): string;
}

/** With a `collector`, the body of a streamed response is what that makes of it. */
export type Send = (
  url: Parameters<typeof fetch>[0],
  init?: RequestInit & { collector?: EventCollector },
) => Promise<Response>;

/** There are no timeouts here, because each model has its own. */
async function createPool(): Promise<Dispatcher> {
  const { createAgent } = await import('../../lib/network/agent.ts');
  return createAgent({ headersTimeout: 0, bodyTimeout: 0, maxResponseSize: MAX_REPLY_BYTES });
}

/** The providers' libraries parse a reply whole, so its values are counted before they get it. */
function checked(json: string): string {
  requireFewValues(json, MAX_RESULT_VALUES);
  return json;
}

/** Returns a function that takes a stream's next bytes, and calls `onEvent` for each event that they complete. */
function eventReader(onEvent: (data: string) => void): (bytes: Buffer) => void {
  const decoder = new StringDecoder();
  const parser = createParser({ onEvent: ({ data }) => onEvent(data) });
  return (bytes) => parser.feed(decoder.write(bytes));
}

async function* checkingEachEvent(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const read = eventReader(checked);
  for await (const bytes of body) {
    read(bytes);
    yield bytes;
  }
}

async function contentOf(
  { statusCode, headers, body }: Dispatcher.ResponseData,
  collector: EventCollector | undefined,
): Promise<string | ReadableStream> {
  const type = String(headers['content-type']);
  if (!collector || statusCode >= 300 || type.startsWith('application/json'))
    return type.includes('text/event-stream')
      ? ReadableStream.from(checkingEachEvent(body))
      : checked(await body.text());
  const read = eventReader((data) => collector.add(checked(data)));
  for await (const bytes of body) read(bytes as Buffer);
  return collector.end();
}

/** Pooled connections to the providers. It implements as much of `fetch` as their libraries use. */
export class ProviderHttpClient {
  #pool: Promise<Dispatcher> | undefined;
  closed = false;

  readonly fetch: Send = async (input, { method = 'POST', headers, body, signal, collector } = {}) => {
    const pool = await (this.#pool ??= createPool());
    const { origin, pathname, search } = new URL(input instanceof Request ? input.url : input);
    const response = await pool.request({
      origin,
      path: pathname + search,
      method,
      headers: headers as Record<string, string>,
      body: body as string,
      signal,
    });
    const content = await contentOf(response, collector);
    return new Response(content, { status: response.statusCode, headers: response.headers as Record<string, string> });
  };

  async close(): Promise<void> {
    this.closed = true;
    await (await this.#pool)?.destroy();
  }
}
