// This file runs both in Node and in the browser, so it uses the APIs of neither and imports only the contracts' types.
import type {
  BodyOf,
  MessageOf,
  PartOf,
  QueryOf,
  ResponseOf,
  RouteKey,
  RouteWith,
} from '../../lib/contracts/routes.ts';
import { isObject, parseJson, stringifyJson } from '../../lib/json.ts';
import { Refusal } from '../../lib/refusal.ts';

export interface Endpoint {
  url: string;
  /** A key, a task's token or a JWT. */
  key: string;
}

export interface RestRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
}

export interface RestResponse {
  status: number;
  /** The content type. */
  type: string;
  /** Server-sent events may come as a stream of bytes. Any other body comes whole. */
  body: string | AsyncIterable<Uint8Array>;
}

/** Sends one request to a gateway, over the network or within this process. */
export type RestTransport = (request: RestRequest) => Promise<RestResponse>;

/** A property that is forbidden if the route has no such part, and optional if the part may be empty. */
type Member<Name extends string, Part, Value> = [Part] extends [never]
  ? { [_ in Name]?: undefined }
  : Partial<Value> extends Value
    ? { [_ in Name]?: Value }
    : { [_ in Name]: Value };

/** What a request of one route is made of. `id` takes the place of `{id}` in its path. */
export type RequestParts<Key extends RouteKey> = { signal?: AbortSignal } & (Key extends `${string}{id}${string}`
  ? { id: string }
  : { id?: undefined }) &
  Member<'query', PartOf<Key, 'query'>, QueryOf<Key>> &
  Member<'headers', PartOf<Key, 'headers'>, { [_ in keyof PartOf<Key, 'headers'>]?: string }> &
  Member<'body', PartOf<Key, 'body'>, BodyOf<Key>>;

/** The parts as an argument, which may be left out if the route needs none of them. */
export type PartsArgument<Parts> = Partial<Parts> extends Parts ? [parts?: Parts] : [parts: Parts];

/** The paginated routes. Each response has a cursor, `next`, which the following request passes as `after`. */
type PagedRoute = {
  [Key in RouteWith<'query'>]: 'after' extends keyof QueryOf<Key> ? Key : never;
}[RouteWith<'query'>] &
  RouteWith<'response'>;

/** The parts of a request of any route. */
interface AnyParts {
  id?: string;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string | undefined>;
  body?: unknown;
  signal?: AbortSignal;
}

/** An id as one segment of a path. A URL would resolve `.` and `..` into another route. */
export function pathSegment(id: string): string {
  if (/^\.{0,2}$/.test(id)) throw new TypeError('An id cannot be empty, "." or "..".');
  return encodeURIComponent(id);
}

export function isEventStream(contentType: string): boolean {
  return contentType.includes('event-stream');
}

function jsonIn({ type, body }: RestResponse): unknown {
  return type.includes('json') && typeof body === 'string' ? parseJson(body) : undefined;
}

function definedEntries<Value>(values: Record<string, Value | undefined>): [string, string][] {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
}

/** Calls any REST route by its key, such as `POST /approvals/{id}`. A problem is thrown as the `Refusal` that it came from. */
export class RestClient {
  readonly url: string;
  readonly key: string;
  readonly #transport: RestTransport;

  constructor({ url, key }: Endpoint, transport: RestTransport) {
    this.url = url.replace(/\/+$/, '');
    this.key = key;
    this.#transport = transport;
  }

  /** The same gateway, under another credential. */
  as(key: string): RestClient {
    return new RestClient({ url: this.url, key }, this.#transport);
  }

  request<Key extends RouteWith<'response'>>(
    route: Key,
    ...[parts]: PartsArgument<RequestParts<Key>>
  ): Promise<ResponseOf<Key>> {
    return this.#json(route, parts) as Promise<ResponseOf<Key>>;
  }

  /** Yields every page of a list, and fetches each only when it is needed. */
  async *pages<Key extends PagedRoute>(
    route: Key,
    ...[parts]: PartsArgument<RequestParts<Key>>
  ): AsyncGenerator<ResponseOf<Key>> {
    const { query, ...rest } = (parts ?? {}) as AnyParts;
    let after = query?.after;
    do {
      const page = await this.#json(route, { ...rest, query: { ...query, after } });
      after = (page as { next?: string | number }).next;
      yield page as ResponseOf<Key>;
    } while (after !== undefined);
  }

  /** The server-sent events of a request. */
  async *events<Key extends RouteWith<'events'>>(route: Key, parts: RequestParts<Key>): AsyncGenerator<MessageOf<Key>> {
    const { createParser } = await import('eventsource-parser');
    const response = await this.#send(route, parts);
    if (!isEventStream(response.type)) throw this.#failure(jsonIn(response), response);
    const parsed: { event?: string; id?: number; data: unknown }[] = [];
    const parser = createParser({
      onEvent: ({ event, id, data }) => parsed.push({ event, ...(id && { id: Number(id) }), data: parseJson(data) }),
    });
    const decoder = new TextDecoder();
    for await (const chunk of typeof response.body === 'string' ? [response.body] : response.body) {
      parser.feed(typeof chunk === 'string' ? chunk : decoder.decode(chunk, { stream: true }));
      for (const message of parsed.splice(0)) {
        if (message.event === 'error') throw this.#failure(message.data, response);
        yield message as MessageOf<Key>;
      }
    }
  }

  async #json(route: RouteKey, parts?: AnyParts): Promise<unknown> {
    const response = await this.#send(route, parts);
    const answer = jsonIn(response);
    if (response.status < 300 && answer !== undefined) return answer;
    throw this.#failure(answer, response);
  }

  #send(route: RouteKey, { id = '', query = {}, headers = {}, body, signal }: AnyParts = {}): Promise<RestResponse> {
    const [method, path] = route.split(' ') as [string, string];
    const url = new URL(this.url + path.replace('{id}', () => pathSegment(id)));
    url.search = new URLSearchParams(definedEntries(query)).toString();
    const authorization = this.key ? `Bearer ${this.key}` : undefined;
    return this.#transport({
      method,
      url,
      headers: Object.fromEntries(definedEntries({ authorization, 'content-type': 'application/json', ...headers })),
      body: body === undefined ? undefined : stringifyJson(body),
      signal,
    });
  }

  #failure(answer: unknown, { status }: RestResponse): Error {
    if (isObject(answer) && typeof answer.code === 'string') return Refusal.fromProblem(answer);
    return new Error(`${new URL(this.url).origin} answered ${status}, and not as Taskward does.`);
  }
}
