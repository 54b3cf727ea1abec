import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { Agent, type Dispatcher, request } from 'undici';
import { backoff, pause, within } from '../../../lib/delays.ts';
import { messageOf } from '../../../lib/errors.ts';
import { isObject, type JsonObject, parseJson } from '../../../lib/json.ts';
import { encodeHeaders, mirroredOf } from '../../../lib/mcp/mirrored-headers.ts';
import {
  CODE,
  encodeError,
  idOf,
  isMessage,
  type RpcMessage,
  META,
  metaOf,
  type RequestId,
  RpcError,
} from '../../../lib/mcp/protocol.ts';

/** How long requests that are under way may go on once the client has closed its end. */
const DRAIN_MS = 10_000;

type Headers = Record<string, string>;

export interface Target {
  /** The gateway's `/mcp`. */
  url: string;
  /** The credential, and the task if one is named. */
  headers: Headers;
}

export interface BridgeOptions {
  target: Target;
  /** Finds the gateway anew, when the one before has gone. */
  relocate(): Promise<Target>;
  /** Takes one message for the client. */
  write(json: string): void;
}

/** Carries one stdio client's messages to a gateway's `/mcp`, adding what HTTP needs. The text itself is not changed. */
export class Bridge {
  readonly #options: BridgeOptions;
  readonly #agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  readonly #closing = new AbortController();
  /** Stateless requests, which are cancelled by hanging up. */
  readonly #cancellable = new Map<unknown, AbortController>();
  readonly #underWay = new Set<Promise<void>>();
  #target: Target;
  #relocating: Promise<Target> | undefined;
  #session: Headers = {};
  /** What follows `initialize` waits for its session. */
  #opening: Promise<void> = Promise.resolve();

  constructor(options: BridgeOptions) {
    this.#options = options;
    this.#target = options.target;
  }

  receive(line: string): void {
    if (line.trim() === '') return;
    let value: unknown;
    try {
      value = parseJson(line.trim());
    } catch (error) {
      return this.refuse(undefined, CODE.parse, `This line is not valid JSON: ${messageOf(error)}`);
    }
    const message: RpcMessage = isMessage(value) ? value : { id: idOf(value) };
    const cancelled = message.method === 'notifications/cancelled' && this.#cancellable.get(message.params?.requestId);
    if (cancelled) return cancelled.abort();
    const hangUp = metaOf(message.params)?.[META.revision] === undefined ? undefined : new AbortController();
    const id = isMessage(value) && !value.method ? undefined : message.id;
    if (hangUp && id !== undefined) this.#cancellable.set(id, hangUp);
    const sent = this.#opening
      .then(() =>
        this.#post(line, message, hangUp ? encodeHeaders(mirroredOf(message)) : this.#session, hangUp?.signal),
      )
      .catch((error: unknown) => {
        if (id === undefined || hangUp?.signal.aborted) return;
        this.refuse(
          id,
          CODE.internal,
          `Taskward gave no answer, so the request may or may not have run: ${messageOf(error)}`,
        );
      })
      .finally(() => {
        this.#cancellable.delete(id);
        this.#underWay.delete(sent);
      });
    if (message.method === 'initialize') this.#opening = sent;
    if (message.method !== 'subscriptions/listen') this.#underWay.add(sent);
  }

  refuse(id: RequestId | undefined, code: number, message: string): void {
    this.#options.write(encodeError(id, new RpcError(code, message)));
  }

  /** Resolves once the requests under way have been answered, or have had their time. */
  async drain(): Promise<void> {
    await within(DRAIN_MS, Promise.all(this.#underWay));
  }

  /** Ends the session, which cancels whatever still runs. */
  async close(): Promise<void> {
    this.#closing.abort();
    if (this.#session['mcp-session-id'])
      await this.#fetch('DELETE', this.#session, undefined, AbortSignal.timeout(1000)).catch(() => {});
    await this.#agent.destroy();
  }

  async #post(
    line: string,
    message: RpcMessage,
    headers: Headers,
    signal?: AbortSignal,
    mayRepeat = true,
  ): Promise<void> {
    const post = (): Promise<Dispatcher.ResponseData> =>
      this.#fetch('POST', { ...headers, 'content-type': 'application/json' }, line, signal);
    // Listening is no reason to take the place of a gateway that may only be restarting.
    const response = await (message.method === 'subscriptions/listen' ? post() : this.#wherever(post));
    const session = response.headers['mcp-session-id'];
    if (typeof session === 'string') this.#session = { 'mcp-session-id': session };
    if (isStream(response)) return this.#pass(response);
    const json = await response.body.text();
    if (response.statusCode < 300) {
      if (json) this.#options.write(json);
      if (session) void this.#listen();
      return;
    }
    const { error, detail, hint } = (json.startsWith('{') ? parseJson(json) : {}) as JsonObject;
    if (!isObject(error)) {
      const why = [detail ?? `${this.#target.url} answered ${response.statusCode}.`, hint].filter(Boolean).join(' ');
      return message.id === undefined ? undefined : this.refuse(message.id, CODE.refused, why);
    }
    // Only the gateway knows which arguments a tool wants repeated in headers. It says so before anything runs.
    if (error.code === CODE.headerMismatch && mayRepeat && isObject(error.data))
      return this.#post(line, message, { ...headers, ...(error.data.headers as Headers) }, signal, false);
    this.#options.write(json);
  }

  /** Sends again only what the gateway cannot have taken: it was not there, or has restarted with another key. */
  async #wherever(post: () => Promise<Dispatcher.ResponseData>): Promise<Dispatcher.ResponseData> {
    const tried = this.#target;
    const response = await post().catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ECONNREFUSED') throw error;
    });
    if (response && response.statusCode !== 401) return response;
    await response?.body.dump();
    if (this.#target === tried)
      this.#target = await (this.#relocating ??= this.#options
        .relocate()
        .finally(() => (this.#relocating = undefined)));
    return post();
  }

  /** Keeps the session's standing stream open, across restarts of the gateway. */
  async #listen(): Promise<void> {
    const [session, { signal }] = [this.#session, this.#closing];
    let failures = 0;
    do {
      failures++;
      try {
        const response = await this.#fetch('GET', session);
        if (!isStream(response)) await response.body.dump();
        else {
          failures = 1;
          await this.#pass(response);
        }
      } catch {
        // A request that the client makes meanwhile is what tells it that the gateway is away.
      }
    } while (session === this.#session && (await pause(backoff(failures), signal)));
  }

  async #pass({ body }: Dispatcher.ResponseData): Promise<void> {
    const decoder = new StringDecoder();
    const parser = createParser({ onEvent: ({ data }) => this.#options.write(data) });
    for await (const chunk of body) parser.feed(decoder.write(chunk as Buffer));
  }

  #fetch(
    method: Dispatcher.HttpMethod,
    headers: Headers,
    body?: string,
    signal?: AbortSignal,
  ): Promise<Dispatcher.ResponseData> {
    const all = { accept: 'application/json, text/event-stream', ...headers, ...this.#target.headers };
    return request(this.#target.url, { method, headers: all, body, signal, dispatcher: this.#agent });
  }
}

function isStream({ statusCode, headers }: Dispatcher.ResponseData): boolean {
  return statusCode === 200 && String(headers['content-type']).includes('text/event-stream');
}
