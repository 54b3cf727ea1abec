import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { type Dispatcher, request } from 'undici';
import { backoff, pause, within } from '../../../lib/delays.ts';
import { messageOf } from '../../../lib/errors.ts';
import { survey } from '../../../lib/json-text.ts';
import { isObject, type JsonObject, MAX_INPUT_VALUES, parseJson } from '../../../lib/json.ts';
import { encodeHeaders, mirroredOf } from '../../../lib/mcp/mirrored-headers.ts';
import {
  CODE,
  encodeError,
  idOf,
  isMessage,
  type RpcMessage,
  META,
  metaOf,
  outlineOfMessage,
  type RequestId,
  RpcError,
} from '../../../lib/mcp/protocol.ts';
import { type MemoryAccount, outOfMemory } from '../../../lib/memory-account.ts';
import { costOfMessage } from '../../../lib/memory-size.ts';
import { createAgent } from '../../../lib/network/agent.ts';
import { TOO_MANY_VALUES } from '../body.ts';

/** How long in-flight requests may continue after the client has closed its input. */
const DRAIN_MS = 10_000;

type Headers = Record<string, string>;

export interface GatewayAddress {
  /** The gateway's `/mcp`. */
  url: string;
  /** `Authorization`, `Taskward-Process`, and `Taskward-State` if the client acts inside a task. */
  headers: Headers;
}

export interface BridgeOptions {
  target: GatewayAddress;
  /** Finds or starts a gateway after the previous one has stopped. */
  relocate(): Promise<GatewayAddress>;
  /** Writes one message to the client, which may come in pieces. */
  write(json: string | Buffer[]): void;
  /** Resolves when the client has taken enough of what was written. Until then, answers stay with the gateway. */
  drained(): Promise<unknown> | undefined;
  account: MemoryAccount;
}

/**
 * Proxies one stdio client's messages to a gateway's `/mcp`. It adds the HTTP headers and leaves the JSON unchanged.
 */
export class Bridge {
  readonly #options: BridgeOptions;
  readonly #agent = createAgent({ headersTimeout: 0, bodyTimeout: 0 });
  readonly #closing = new AbortController();
  /** Stateless requests by id. Such a request is cancelled by closing its HTTP connection. */
  readonly #cancellable = new Map<unknown, AbortController>();
  readonly #inFlight = new Set<Promise<void>>();
  #target: GatewayAddress;
  #relocating: Promise<GatewayAddress> | undefined;
  #sessionHeaders: Headers = {};
  /** Messages that follow `initialize` wait for this, because they need its session id. */
  #initialized: Promise<void> = Promise.resolve();

  constructor(options: BridgeOptions) {
    this.#options = options;
    this.#target = options.target;
  }

  receive(line: string): void {
    if (line.trim() === '') return;
    const { values } = survey(line, MAX_INPUT_VALUES);
    if (values > MAX_INPUT_VALUES) return this.#refuse(line, CODE.invalidRequest, TOO_MANY_VALUES);
    const reservation = this.#options.account.open('client');
    if (!reservation.tryGrow(costOfMessage(line.length, values)))
      return this.#refuse(line, CODE.refused, outOfMemory().toText());
    void Promise.resolve(this.#take(line)).finally(() => reservation.release());
  }

  /** Answers a message that is not parsed, unless it is known to expect no answer. */
  #refuse(line: string, code: number, reason: string): void {
    const message = outlineOfMessage(line.trim());
    if (!message || (message.method && message.id !== undefined)) this.sendError(message?.id, code, reason);
  }

  #take(line: string): Promise<void> | void {
    let value: unknown;
    try {
      value = parseJson(line.trim());
    } catch (error) {
      return this.sendError(undefined, CODE.parse, `This line is not valid JSON: ${messageOf(error)}`);
    }
    const message: RpcMessage = isMessage(value) ? value : { id: idOf(value) };
    const toCancel = message.method === 'notifications/cancelled' && this.#cancellable.get(message.params?.requestId);
    if (toCancel) return toCancel.abort();
    const isResponse = isMessage(value) && !value.method;
    return this.#forward(line, message, isResponse ? undefined : message.id);
  }

  /** Posts a message to the gateway. `id` is set if the client expects a response. */
  #forward(line: string, message: RpcMessage, id: RequestId | undefined): Promise<void> {
    const isStateless = metaOf(message.params)?.[META.revision] !== undefined;
    const controller = isStateless ? new AbortController() : undefined;
    if (controller && id !== undefined) this.#cancellable.set(id, controller);
    const sent = this.#initialized
      .then(() => {
        const headers = isStateless ? encodeHeaders(mirroredOf(message)) : this.#sessionHeaders;
        return this.#post(line, message, headers, controller?.signal);
      })
      .catch((error: unknown) => {
        if (id === undefined || controller?.signal.aborted) return;
        const reason = `Taskward gave no answer, so the request may or may not have run: ${messageOf(error)}`;
        this.sendError(id, CODE.internal, reason);
      })
      .finally(() => {
        this.#cancellable.delete(id);
        this.#inFlight.delete(sent);
      });
    if (message.method === 'initialize') this.#initialized = sent;
    if (message.method !== 'subscriptions/listen') this.#inFlight.add(sent);
    return sent;
  }

  sendError(id: RequestId | undefined, code: number, message: string): void {
    this.#options.write(encodeError(id, new RpcError(code, message)));
  }

  /** Resolves when every in-flight request has been answered, or after `DRAIN_MS`. */
  async drain(): Promise<void> {
    await within(DRAIN_MS, Promise.all(this.#inFlight));
  }

  /** Ends the session, which cancels whatever still runs. */
  async close(): Promise<void> {
    this.#closing.abort();
    if (this.#sessionHeaders['mcp-session-id'])
      await this.#fetch('DELETE', this.#sessionHeaders, undefined, AbortSignal.timeout(1000)).catch(() => {});
    await this.#agent.destroy();
  }

  async #post(
    line: string,
    message: RpcMessage,
    headers: Headers,
    signal?: AbortSignal,
    mayResend = true,
  ): Promise<void> {
    const post = (): Promise<Dispatcher.ResponseData> =>
      this.#fetch('POST', { ...headers, 'content-type': 'application/json' }, line, signal);
    // A subscription alone does not start a new gateway, because the old one may only be restarting.
    const response = await (message.method === 'subscriptions/listen' ? post() : this.#postWithFailover(post));
    const session = response.headers['mcp-session-id'];
    if (typeof session === 'string') this.#sessionHeaders = { 'mcp-session-id': session };
    if (isStream(response)) return this.#forwardEvents(response);
    const chunks: Buffer[] = [];
    await this.#read(response, (chunk) => chunks.push(chunk));
    if (response.statusCode < 300) {
      if (chunks.length > 0) this.#options.write(chunks);
      if (session) void this.#keepStreamOpen();
      return;
    }
    const json = Buffer.concat(chunks).toString();
    const { error, detail, hint } = (json.startsWith('{') ? parseJson(json) : {}) as JsonObject;
    if (!isObject(error)) {
      const reason = [detail ?? `${this.#target.url} answered ${response.statusCode}.`, hint].filter(Boolean).join(' ');
      if (message.id !== undefined) this.sendError(message.id, CODE.refused, reason);
      return;
    }
    // Only the gateway knows which arguments must be mirrored in headers. Its error lists them and comes before the
    // tool runs, so it is safe to send the request again.
    if (error.code === CODE.headerMismatch && mayResend && isObject(error.data))
      return this.#post(line, message, { ...headers, ...(error.data.headers as Headers) }, signal, false);
    this.#options.write(json);
  }

  /**
   * Sends a request, and sends it once more to a newly located gateway if it certainly did not run. That is so when the
   * connection was refused, or when the gateway has restarted with another key.
   */
  async #postWithFailover(post: () => Promise<Dispatcher.ResponseData>): Promise<Dispatcher.ResponseData> {
    const tried = this.#target;
    const response = await post().catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ECONNREFUSED') throw error;
    });
    if (response && response.statusCode !== 401) return response;
    await response?.body.dump();
    if (this.#target === tried) {
      // Requests that fail together share one search for the gateway.
      this.#relocating ??= this.#options.relocate().finally(() => {
        this.#relocating = undefined;
      });
      this.#target = await this.#relocating;
    }
    return post();
  }

  /** Keeps the session's standalone SSE stream open, and reconnects after the gateway restarts. */
  async #keepStreamOpen(): Promise<void> {
    const session = this.#sessionHeaders;
    const { signal } = this.#closing;
    let failures = 0;
    do {
      failures++;
      try {
        const response = await this.#fetch('GET', session);
        if (isStream(response)) {
          failures = 1;
          await this.#forwardEvents(response);
        } else {
          await response.body.dump();
        }
      } catch {
        // The client learns that the gateway is down when its next request fails, so nothing is reported here.
      }
    } while (session === this.#sessionHeaders && (await pause(backoff(failures), signal)));
  }

  #forwardEvents(response: Dispatcher.ResponseData): Promise<void> {
    const parser = createParser({ onEvent: ({ data }) => this.#options.write(data) });
    const decoder = new StringDecoder();
    return this.#read(response, (chunk) => parser.feed(decoder.write(chunk)));
  }

  /** Reads a response no faster than the client reads what is written to it. */
  async #read({ body }: Dispatcher.ResponseData, take: (chunk: Buffer) => void): Promise<void> {
    for await (const chunk of body) {
      await this.#options.drained();
      take(chunk as Buffer);
    }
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
