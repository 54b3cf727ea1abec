import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { Dispatcher } from 'undici';
import type { UrlConfig } from '../../../config/mcp-servers.ts';
import type { Signal } from '../../../lib/cancellation.ts';
import type { Credentials } from '../../../lib/mcp/connection.ts';
import { createAgent } from '../../../lib/network/agent.ts';
import { beforeSending } from '../abort.ts';
import type { ConnectContext } from '../connect-context.ts';
import { ServerFault, tooLarge } from '../fault.ts';
import { type ChunkReader, exchange, type HttpResponse } from '../http/exchange.ts';
import { denialIn, faultOf, statusLine } from '../http/response.ts';
import type { Intake } from '../intake.ts';

export interface McpHttpRequest {
  method: 'GET' | 'POST' | 'DELETE';
  /** On the server's own origin. Left out, it is the configured URL's. */
  path?: string;
  headers: Record<string, string>;
  body?: string;
  credentials?: Credentials;
  traceparent?: string;
  signal?: Signal;
  lingerMs?: number;
  onHead?(head: Omit<HttpResponse, 'body'>): void;
  /** Takes the events of a stream as they come. Any other body is returned whole. */
  onEvent?(event: EventSourceMessage): void;
  onRetry?(ms: number): void;
}

/** An answer whose status shows that the server did not take the message. */
export class HttpStatusError extends ServerFault {
  readonly status: number;

  constructor(server: string, status: number) {
    const hint = status === 401 || status === 403 ? ' Check its headers or oauth settings.' : '';
    super('server_failed', `${server} answered ${statusLine(status)}.${hint}`, { mayHaveRun: false, transient: false });
    this.status = status;
  }
}

/** HTTP requests to one MCP server, with its credentials, on kept-alive connections. */
export class McpHttpClient {
  readonly name: string;
  url: URL;
  /** Set once a request has found that someone must sign in. */
  loginFault?: ServerFault;
  readonly #maxBytes: number;
  readonly #credentials: Credentials;
  readonly #intake: Intake;
  readonly #agent: Dispatcher;
  /** Set if the agent is shared. It ends the requests that have no signal of their own. */
  readonly #closing?: AbortController;

  constructor(
    config: UrlConfig,
    { name, credentials, intake, user }: ConnectContext,
    sockets?: { agent?: Dispatcher },
  ) {
    this.#closing = sockets && new AbortController();
    this.#agent = (sockets ?? {}).agent ??= createAgent({ headersTimeout: 0, bodyTimeout: 0 });
    this.name = name;
    this.url = new URL(config.url);
    this.#maxBytes = config.max_response;
    this.#credentials = credentials.forConnection(user?.id);
    this.#intake = intake;
  }

  async fetch(request: McpHttpRequest, repeats?: 'denied' | 'moved'): Promise<HttpResponse> {
    const { method, path = this.url.pathname + this.url.search, body, lingerMs = 0 } = request;
    const signal = request.signal ?? this.#closing?.signal;
    const credentials = request.credentials ?? this.#credentials;
    const presented = await this.#ask(credentials.headers(), signal);
    const headers = { ...request.headers, ...presented };
    if (request.traceparent) headers.traceparent = request.traceparent;
    const response = await exchange(
      this.#agent,
      { method, origin: this.url.origin, path, headers, body },
      {
        server: this.name,
        maxBytes: this.#maxBytes,
        intake: this.#intake,
        signal,
        lingerMs,
        stream: (head) => this.#reader(request, head, (text) => credentials.withoutToken(presented, text)),
      },
    );
    const turn = this.#intake.beforeParsing(this.name, response.body.length);
    if (turn) await turn;
    response.body = credentials.withoutToken(presented, response.body);
    const denial = denialIn(response, repeats === 'denied');
    if (!denial) return this.#moved(response, path) && !repeats ? this.fetch(request, 'moved') : response;
    return (await this.#ask(credentials.rejected(presented, denial), signal))
      ? this.fetch(request, 'denied')
      : response;
  }

  /** The fault that a status other than 2xx stands for. */
  faultOf(response: HttpResponse): ServerFault {
    return faultOf(this.name, response) ?? new HttpStatusError(this.name, response.status);
  }

  async close(): Promise<void> {
    if (this.#closing) this.#closing.abort();
    else await this.#agent.destroy();
  }

  /** Waits for an answer from the credentials. */
  #ask<T>(answer: T | Promise<T>, signal?: Signal): T | Promise<T> {
    if (!(answer instanceof Promise)) return answer;
    answer.catch((fault: ServerFault) => fault.code === 'login_required' && (this.loginFault = fault));
    return beforeSending(this.name, answer, signal);
  }

  /** Follows the one redirect that routers make by themselves: to the same URL with or without its last slash. */
  #moved({ status, headers: { location } }: HttpResponse, path: string): boolean {
    const target = (status === 307 || status === 308) && location ? URL.parse(location, this.url.href) : null;
    const bare = (text: string): string => text.replace(/\/?(\?.*)?$/, '');
    if (!target || bare(target.pathname) !== bare(path) || bare(path) !== bare(this.url.pathname)) return false;
    this.url.pathname = target.pathname;
    return true;
  }

  #reader(
    request: McpHttpRequest,
    head: Omit<HttpResponse, 'body'>,
    clean: (text: string) => string,
  ): ChunkReader | undefined {
    request.onHead?.(head);
    if (head.status !== 200 || !String(head.headers['content-type']).includes('text/event-stream')) return undefined;
    const decoder = new StringDecoder();
    let messages = 0;
    const parser = createParser({
      maxBufferSize: this.#maxBytes,
      onEvent: (event) => {
        messages++;
        request.onEvent?.({ ...event, data: clean(event.data) });
      },
      onComment: () => messages++,
      onRetry: (ms) => request.onRetry?.(ms),
      onError: ({ type }) => {
        if (type === 'max-buffer-size-exceeded') throw tooLarge(this.name, this.#maxBytes);
      },
    });
    return (chunk) => {
      const before = messages;
      parser.feed(decoder.write(chunk));
      return messages > before;
    };
  }
}
