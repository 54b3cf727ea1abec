import { asAbortSignal } from '../../../lib/cancellation.ts';
import { pause } from '../../../lib/delays.ts';
import { stringifyJson } from '../../../lib/json.ts';
import { encodeHeaders, mirroredArguments, mirroredOf } from '../../../lib/mcp/mirrored-headers.ts';
import { LATE_RESULT_MS } from '../../../lib/mcp/results.ts';
import { beforeSending } from '../abort.ts';
import { ServerFault } from '../fault.ts';
import type { HttpResponse } from '../http/exchange.ts';
import type { McpHttpClient, McpHttpRequest } from './http-client.ts';
import type { MessageHandler, OutgoingMessage, Transport } from './transport.ts';

const POST_HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
const RESUME_MS = { least: 50, usual: 500 };

/** Where a stream broke off, for a server that numbers its events. */
interface ResumePoint {
  eventId?: string;
  retryMs: number;
}

/** The specification asks for 404 when a session is unknown. Servers built from the SDKs' examples answer 400. */
function isStale({ status, body }: HttpResponse): boolean {
  return status === 404 || (status === 400 && /session|not initialized/i.test(body.toString('utf8', 0, 500)));
}

/** Streamable HTTP: one POST a message, with or without a session. */
export class StreamableTransport implements Transport {
  readonly hasStreams = true;
  readonly #http: McpHttpClient;
  readonly #handler: MessageHandler;
  #session: Record<string, string> = {};
  #renewal?: Promise<void>;

  constructor(http: McpHttpClient, handler: MessageHandler) {
    this.#http = http;
    this.#handler = handler;
  }

  get hasSession(): boolean {
    return 'mcp-session-id' in this.#session;
  }

  agree(revision: string): void {
    this.#session = { ...this.#session, 'mcp-protocol-version': revision };
  }

  async send(outgoing: OutgoingMessage): Promise<void> {
    const { message, stateless, context } = outgoing;
    const id = message.method ? (message.id as number | undefined) : undefined;
    const isHandshake = message.method === 'initialize' || message.method === 'notifications/initialized';
    const resumePoint: ResumePoint = { retryMs: RESUME_MS.usual };
    if (this.#renewal && !isHandshake) await beforeSending(this.#http.name, this.#renewal, context?.signal);
    const sessionId = this.#session['mcp-session-id'];
    const post = (): Promise<HttpResponse | undefined> =>
      this.#post(outgoing, id, resumePoint).catch((fault: ServerFault) => {
        if (stateless || !resumePoint.eventId || !fault.details.transient) throw fault;
        return undefined;
      });

    let response = await post();
    if (response && id !== undefined && sessionId && !isHandshake && isStale(response)) {
      await beforeSending(this.#http.name, this.#renew(sessionId), context?.signal);
      response = await post();
    }
    if (response && response.status < 500 && response.body.length > 0 && id !== undefined) {
      if (String(response.headers['content-type']).includes('json'))
        this.#handler.receive(response.body.toString(), id);
    }
    if (response && response.status >= 300) throw this.#http.faultOf(response);
    if (id !== undefined && this.#handler.awaits(id)) await this.#resume(outgoing, id, resumePoint);
  }

  async listen(onOpen: () => void, signal: AbortSignal): Promise<boolean> {
    await this.#renewal;
    const sessionId = this.#session['mcp-session-id'];
    let opened = false;
    const response = await this.#http.fetch({
      method: 'GET',
      headers: { ...this.#session, accept: 'text/event-stream' },
      signal,
      onHead({ status, headers }) {
        opened = status === 200 && String(headers['content-type']).includes('text/event-stream');
        if (opened) onOpen();
      },
      onEvent: ({ data }) => this.#handler.receive(data),
    });
    if (opened) return true;
    // A server with no route for GET answers 404 too. A ping tells the two apart, and renews a session that is stale.
    if (sessionId && isStale(response)) {
      await this.send({ message: { jsonrpc: '2.0', id: 0, method: 'ping' }, context: { signal } });
      return sessionId !== this.#session['mcp-session-id'];
    }
    return response.status >= 500 || response.status === 409 || response.status === 429;
  }

  async close(): Promise<void> {
    if (this.hasSession) {
      const signal = AbortSignal.timeout(1000);
      await this.#http.fetch({ method: 'DELETE', headers: this.#session, signal }).catch(() => {});
    }
    await this.#http.close();
  }

  #post(outgoing: OutgoingMessage, id: number | undefined, resumePoint: ResumePoint): Promise<HttpResponse> {
    const { message, stateless, inputSchema } = outgoing;
    const opens = message.method === 'initialize';
    const identity = stateless
      ? encodeHeaders(mirroredArguments(inputSchema, message.params?.arguments, mirroredOf(message)))
      : !opens && this.#session;
    return this.#http.fetch({
      method: 'POST',
      headers: { ...POST_HEADERS, ...identity },
      body: stringifyJson(message),
      onHead: ({ status, headers: { 'mcp-session-id': sessionId } }) => {
        if (opens && status === 200) this.#session = sessionId ? { 'mcp-session-id': String(sessionId) } : {};
      },
      ...this.#reading(outgoing, id, resumePoint),
    });
  }

  #reading(
    { stateless, context }: OutgoingMessage,
    id: number | undefined,
    resumePoint: ResumePoint,
  ): Partial<McpHttpRequest> {
    return {
      credentials: context?.credentials,
      traceparent: context?.traceparent,
      signal: context?.signal,
      // Closing the stream cancels a stateless request. With a session, it would only lose the result.
      lingerMs: stateless && !context?.runsToItsEnd ? 0 : LATE_RESULT_MS,
      onRetry: (ms) => (resumePoint.retryMs = Math.max(RESUME_MS.least, ms)),
      onEvent: (event) => {
        resumePoint.eventId = event.id ?? resumePoint.eventId;
        this.#handler.receive(event.data, id);
      },
    };
  }

  /** A server with sessions may close a stream early, and send the rest when asked for it. */
  async #resume(outgoing: OutgoingMessage, id: number, resumePoint: ResumePoint): Promise<void> {
    const answered = new AbortController();
    const signal = AbortSignal.any([answered.signal, asAbortSignal(outgoing.context?.signal)]);
    const reading = this.#reading(outgoing, id, resumePoint);
    while (
      !outgoing.stateless &&
      resumePoint.eventId &&
      this.#handler.awaits(id) &&
      (await pause(resumePoint.retryMs, signal))
    ) {
      const request: McpHttpRequest = {
        ...reading,
        method: 'GET',
        headers: { ...this.#session, accept: 'text/event-stream', 'last-event-id': resumePoint.eventId },
        signal,
        lingerMs: 0,
        onEvent: (event) => {
          reading.onEvent?.(event);
          if (!this.#handler.awaits(id)) answered.abort();
        },
      };
      const response = await this.#http.fetch(request).catch(() => undefined);
      if (response?.status !== 200) break;
    }
    const message = `${this.#http.name} ended its response without an answer.`;
    throw new ServerFault('server_failed', message, { mayHaveRun: true, transient: true });
  }

  /** However many requests find a session stale, one `initialize` replaces it. */
  #renew(stale: string): Promise<void> | undefined {
    if (this.#session['mcp-session-id'] !== stale) return this.#renewal;
    return (this.#renewal ??= this.#handler.reinitialize().finally(() => (this.#renewal = undefined)));
  }
}
