import { messageOf } from './errors.ts';
import { isObject, parseJson, stringifyJson } from './json.ts';
import { unlessSendable } from './numbers.ts';
import { Refusal } from './refusal.ts';
import type { RunMessage } from './runs/follow.ts';

export type QueryValues = Record<string, string | number | boolean | undefined>;

export interface Outgoing {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
}

/** Carries one request to a gateway: over the network, or within this process. */
export type Carrier = (request: Outgoing) => Promise<{ status: number; type: unknown; text: string }>;

export interface Endpoint {
  url: string;
  /** A key, a task's token or a JWT. */
  key: string;
}

/** It sets no time limit, where `fetch` would give up on a long call after five minutes. The gateway has its own. */
const overHttp: Carrier = async ({ url, ...options }) => {
  const { request } = await import('undici');
  try {
    const { statusCode, headers, body } = await request(url, { headersTimeout: 0, ...options });
    return { status: statusCode, type: headers['content-type'], text: await body.text() };
  } catch (error) {
    throw new Error(`Taskward at ${url.origin} cannot be reached: ${messageOf(error)}`, { cause: error });
  }
};

interface RequestParts {
  query?: QueryValues;
  body?: unknown;
  idempotencyKey?: string;
  /** The arguments of a tool that the body holds. Their numbers must survive being written as JSON. */
  args?: unknown;
}

function failureIn(answer: unknown, url: URL, status: number): Error {
  if (!isObject(answer) || typeof answer.code !== 'string')
    return new Error(`${url.origin} answered ${status}, and not as Taskward does.`);
  return Refusal.fromProblem(answer);
}

/** Talks to a gateway's REST interface. A problem in the answer is thrown as the `Refusal` that it came from. */
export class HttpClient {
  readonly url: string;
  readonly key: string;
  readonly #carry: Carrier;

  constructor({ url, key }: Endpoint, carry = overHttp) {
    this.url = url.replace(/\/+$/, '');
    this.key = key;
    this.#carry = carry;
  }

  /** The same gateway, under another credential. */
  as(key: string): HttpClient {
    return new HttpClient({ url: this.url, key }, this.#carry);
  }

  async request<T>(method: string, path: string, parts: RequestParts = {}): Promise<T> {
    const unsendable = parts.args ? unlessSendable(parts.args, 'program') : undefined;
    if (unsendable) throw unsendable;
    const request = this.#outgoing(method, path, parts);
    const { status, type, text } = await this.#carry(request);
    const answer = String(type).includes('json') ? parseJson(text) : undefined;
    if (status < 300 && answer !== undefined) return answer as T;
    throw failureIn(answer, request.url, status);
  }

  /** The server-sent events of a request, which always goes over the network. */
  async *events(method: string, path: string, parts: RequestParts = {}): AsyncGenerator<RunMessage> {
    const { url, ...options } = this.#outgoing(method, path, parts);
    const [{ request }, { createParser }] = await Promise.all([import('undici'), import('eventsource-parser')]);
    const { statusCode, headers, body } = await request(url, options);
    const type = String(headers['content-type']);
    if (!type.includes('event-stream'))
      throw failureIn(type.includes('json') && parseJson(await body.text()), url, statusCode);
    const parsed: RunMessage[] = [];
    const parser = createParser({
      onEvent: ({ event = '', id, data }) =>
        parsed.push({ event, id: id ? Number(id) : undefined, data: parseJson(data) as object }),
    });
    const decoder = new TextDecoder();
    for await (const bytes of body) {
      parser.feed(decoder.decode(bytes as Uint8Array, { stream: true }));
      for (const message of parsed.splice(0)) {
        if (message.event === 'error') throw failureIn(message.data, url, statusCode);
        yield message;
      }
    }
  }

  /** Every item of a list that comes a page at a time. */
  async *all<Item>(path: string, member: string, query: QueryValues = {}): AsyncGenerator<Item> {
    let after: string | number | undefined;
    do {
      const page: Record<string, unknown> = await this.request('GET', path, { query: { ...query, after } });
      yield* page[member] as Item[];
      after = page.next as typeof after;
    } while (after !== undefined);
  }

  #outgoing(method: string, path: string, { query = {}, body, idempotencyKey }: RequestParts): Outgoing {
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const headers = {
      authorization: `Bearer ${this.key}`,
      'content-type': 'application/json',
      ...(idempotencyKey !== undefined && { 'idempotency-key': idempotencyKey }),
    };
    return { method, url, headers, body: body === undefined ? undefined : stringifyJson(body) };
  }
}

/** A path with its values escaped, as in path`/state/${id}`. A URL would resolve `.` and `..` into another route. */
export function path(parts: TemplateStringsArray, ...ids: string[]): string {
  if (ids.some((id) => /^\.{0,2}$/.test(id))) throw new TypeError('An id cannot be empty, "." or "..".');
  return String.raw({ raw: parts }, ...ids.map(encodeURIComponent));
}
