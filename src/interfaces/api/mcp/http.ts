import type { FastifyReply, FastifyRequest } from 'fastify';
import type { LiveConfig } from '../../../config/live.ts';
import { InFlightMap } from '../../../lib/in-flight-map.ts';
import { isObject } from '../../../lib/json.ts';
import {
  CODE,
  idOf,
  type RpcMessage,
  type RpcReply,
  REVISIONS,
  RpcError,
  STATELESS,
  unsupportedRevision,
} from '../../../lib/mcp/protocol.ts';
import type { Endpoint } from './endpoint.ts';
import type { TransportContext } from './exchange.ts';
import { idParam } from './params.ts';
import { Response } from './response.ts';
import type { Session } from './session.ts';
import { noSuchSession } from './sessions.ts';

/** What a client that sends no `MCP-Protocol-Version` speaks. It is the last revision with batches. */
const UNNAMED_REVISION = '2025-03-26';
const MAX_BATCH = 100;

type Handler = (request: FastifyRequest, response: Response) => void | Promise<void>;

function invalidRequest(message: string, status = 400): RpcError {
  return new RpcError(CODE.invalidRequest, message, { status });
}

/** Streamable HTTP, and the HTTP+SSE transport of 2024-11-05. */
export class HttpTransport {
  readonly #endpoint: Endpoint;
  readonly #open = new InFlightMap<Response>();
  #ticker: NodeJS.Timeout | undefined;

  constructor(endpoint: Endpoint, config: LiveConfig) {
    this.#endpoint = endpoint;
    const tick = (): void => {
      for (const response of this.#open.values()) response.keepAlive();
      this.#ticker = setTimeout(tick, config.current.mcp.keep_alive).unref();
    };
    tick();
  }

  /** Runs a handler outside Fastify's reply, which cannot decide late between JSON and a stream. */
  handler(handle: Handler): (request: FastifyRequest, reply: FastifyReply) => void {
    const run = async (request: FastifyRequest, response: Response): Promise<void> => {
      const key = this.#open.add(response);
      try {
        await handle(request, response);
      } catch (error) {
        response.reply(this.#endpoint.failure(idOf(request.body), error));
      }
      this.#open.delete(key);
    };
    return (request, reply) => void run(request, new Response(reply.hijack().raw, request.headers.accept));
  }

  readonly post: Handler = async (request, response) => {
    const { body } = request;
    const initializes = isObject(body) && body.method === 'initialize';
    const link = linkOf(request, response, initializes ? undefined : this.#sessionOf(request));
    if (Array.isArray(body)) return response.replyToBatch(await this.#batch(body, link));
    // Only in the stateless revision is hanging up a way to cancel.
    if (link.revision === STATELESS) response.onAbandon(() => link.exchange?.cancel());
    const reply = await this.#endpoint.receive(body, link);
    if (initializes && link.session) response.setHeader('mcp-session-id', link.session.id);
    if (link.exchange?.cancelled) response.stream();
    response.reply(reply);
  };

  readonly get: Handler = (request, response) => {
    const session = this.#sessionOf(request);
    if (session) return this.#stand(request, response, session);
    if (request.headers['mcp-protocol-version'] === undefined) return this.openSse(request, response);
    throw onlyPost(response);
  };

  readonly delete: Handler = (request, response) => {
    const session = this.#sessionOf(request);
    if (!session) throw onlyPost(response);
    session.end();
    for (const running of session.running.values()) running.cancel();
    response.reply(undefined, 200);
  };

  readonly openSse: Handler = async (request, response) => {
    const session = this.#endpoint.sessions.open(request.caller, '2024-11-05', {});
    const greet = (): unknown => response.send(`mcp/messages?session=${session.id}`, 'endpoint');
    await this.#stand(request, response, session, greet).finally(() => session.end());
  };

  readonly postToSse: Handler = async (request, response) => {
    const { body, caller, query } = request;
    const session = this.#endpoint.sessions.get(caller, String((query as { session?: unknown }).session));
    const { standing } = session;
    if (!standing) throw noSuchSession();
    const link = { ...linkOf(request, response, session), channel: standing };
    const replies = Array.isArray(body) ? this.#batch(body, link) : Promise.all([this.#endpoint.receive(body, link)]);
    response.reply(undefined);
    for (const reply of await replies) if (reply) standing.send(reply.json);
  };

  close(): void {
    clearTimeout(this.#ticker);
  }

  #sessionOf({ caller, headers }: FastifyRequest): Session | undefined {
    const id = headers['mcp-session-id'];
    if (id !== undefined && headers['mcp-protocol-version'] !== STATELESS)
      return this.#endpoint.sessions.get(caller, String(id));
  }

  #batch(messages: unknown[], link: TransportContext): Promise<(RpcReply | undefined)[]> {
    if ((link.session?.revision ?? link.revision) > UNNAMED_REVISION)
      throw invalidRequest(`MCP has had no batches since ${UNNAMED_REVISION}. Send one message at a time.`);
    if (messages.length === 0 || messages.length > MAX_BATCH)
      throw invalidRequest(`A batch holds 1 to ${MAX_BATCH} messages.`);
    if (messages.some((message) => (message as RpcMessage | null)?.method === 'initialize'))
      throw invalidRequest('initialize cannot be part of a batch.');
    return Promise.all(messages.map(async (message) => this.#endpoint.receive(message, { ...link })));
  }

  /** Makes this the session's standing stream, in place of any that it had, for as long as it is open. */
  async #stand(request: FastifyRequest, response: Response, session: Session, greet?: () => unknown): Promise<void> {
    if (!response.mayStream) throw invalidRequest('Send "Accept: text/event-stream".', 406);
    const closed = response.closed();
    const stop = await this.#endpoint.subscriptions.stand(linkOf(request, response, session));
    session.standing?.end();
    session.standing = response;
    response.stream();
    greet?.();
    await closed;
    if (session.standing === response) session.standing = undefined;
    stop();
  }
}

function linkOf(
  { caller, headers }: FastifyRequest,
  channel: Response,
  session: Session | undefined,
): TransportContext {
  const revision = String(headers['mcp-protocol-version'] ?? UNNAMED_REVISION);
  if (!REVISIONS.includes(revision)) throw unsupportedRevision(revision);
  const stateId = idParam(headers['taskward-state'], 'Taskward-State');
  return { caller, headers, stateId, session, revision, channel };
}

function onlyPost(response: Response): RpcError {
  response.setHeader('allow', 'POST');
  return invalidRequest('Without a session, /mcp takes only POST.', 405);
}
