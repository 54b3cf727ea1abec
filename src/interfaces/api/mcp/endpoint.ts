import type { Gateway } from '../../../app/gateway.ts';
import { Relay } from '../../../core/calls/relay/relay.ts';
import {
  CODE,
  encodeError,
  encodeResult,
  invalidParams,
  isMessage,
  idOf,
  type RpcReply,
  LOG_LEVELS,
  META,
  type RpcMessage,
  type RequestId,
  type RpcResult,
  REVISIONS,
  RpcError,
  SERVER_INFO,
  WITH_SESSIONS,
} from '../../../lib/mcp/protocol.ts';
import { asRefusal } from '../problems.ts';
import { carried } from './capabilities.ts';
import { Exchange, type TransportContext } from './exchange.ts';
import { objectParam, textParam } from './params.ts';
import { ProxiedRequests } from './proxied-requests.ts';
import { RelayMethods } from './relayed.ts';
import { Sessions } from './sessions.ts';
import { Subscriptions } from './subscriptions.ts';
import { ToolMethods } from './tools.ts';

interface Method {
  handle(exchange: Exchange): RpcResult | Promise<RpcResult>;
  /** Left out, it is in every revision. */
  only?: 'stateless' | 'sessions';
  /** Whether its result must tell a stateless client how to cache it. */
  cacheable?: true;
}

/** Always all of them, since a server that offers one may connect at any time. */
const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};

/** MCP as clients see it, in every revision and over any transport. */
export class Endpoint {
  readonly sessions: Sessions;
  readonly subscriptions: Subscriptions;
  readonly #gateway: Gateway;
  readonly #errands = new ProxiedRequests();
  readonly #methods: Map<string, Method>;

  constructor(gateway: Gateway) {
    const tools = new ToolMethods(gateway, this.#errands);
    const relay = new Relay(gateway);
    const relayed = new RelayMethods(relay, this.#errands);
    const subscriptions = (this.subscriptions = new Subscriptions(gateway, relay));
    this.#gateway = gateway;
    this.sessions = new Sessions(gateway.keyring);
    this.#methods = new Map<string, Method>([
      [
        'server/discover',
        {
          only: 'stateless',
          cacheable: true,
          handle: () => ({ supportedVersions: REVISIONS, capabilities: CAPABILITIES }),
        },
      ],
      ['initialize', { only: 'sessions', handle: (exchange) => this.#initialize(exchange) }],
      ['ping', { only: 'sessions', handle: () => ({}) }],
      ['logging/setLevel', { only: 'sessions', handle: setLevel }],
      ['tools/list', { cacheable: true, handle: (exchange) => tools.list(exchange) }],
      ['tools/call', { handle: (exchange) => tools.call(exchange) }],
      ['prompts/list', { cacheable: true, handle: (exchange) => relayed.list(exchange, 'prompts') }],
      ['prompts/get', { handle: (exchange) => relayed.getPrompt(exchange) }],
      ['resources/list', { cacheable: true, handle: (exchange) => relayed.list(exchange, 'resources') }],
      [
        'resources/templates/list',
        { cacheable: true, handle: (exchange) => relayed.list(exchange, 'resourceTemplates') },
      ],
      ['resources/read', { cacheable: true, handle: (exchange) => relayed.readResource(exchange) }],
      ['completion/complete', { handle: (exchange) => relayed.complete(exchange) }],
      ['resources/subscribe', { only: 'sessions', handle: (exchange) => subscriptions.subscribe(exchange) }],
      ['resources/unsubscribe', { only: 'sessions', handle: (exchange) => subscriptions.unsubscribe(exchange) }],
      ['subscriptions/listen', { only: 'stateless', handle: (exchange) => subscriptions.listen(exchange) }],
    ]);
  }

  /** Takes one message. Only a request is answered, and not once it has been cancelled. Never rejects. */
  receive(message: unknown, link: TransportContext): Promise<RpcReply | undefined> | RpcReply | undefined {
    if (!isMessage(message)) {
      const error = new RpcError(CODE.invalidRequest, 'This is not a JSON-RPC 2.0 message.', { status: 400 });
      return this.failure(idOf(message), error);
    }
    const { id, method, params } = message;
    if (method === undefined) link.session?.answered(message);
    else if (id !== undefined) return this.#answer(link, id, method, params);
    else if (method === 'notifications/cancelled') link.session?.cancel(params?.requestId as RequestId);
  }

  /** Whatever was thrown, as a JSON-RPC error. */
  failure(id: RequestId | undefined, thrown: unknown): RpcReply {
    if (thrown instanceof RpcError) return { json: encodeError(id, thrown), status: thrown.status };
    const refusal = asRefusal(thrown, this.#gateway);
    const code = refusal.status === 400 ? CODE.invalidParams : refusal.status >= 500 ? CODE.internal : CODE.refused;
    const status = refusal.code === 'unauthenticated' || refusal.code === 'store_unavailable' ? refusal.status : 200;
    return { json: encodeError(id, new RpcError(code, refusal.toText(), { data: refusal.toProblem() })), status };
  }

  close(): void {
    this.#errands.close();
    this.subscriptions.close();
  }

  async #answer(
    link: TransportContext,
    id: RequestId,
    name: string,
    params: RpcMessage['params'],
  ): Promise<RpcReply | undefined> {
    const { session } = link;
    let exchange: Exchange | undefined;
    try {
      exchange = link.exchange = new Exchange(link, id, name, params);
      const { stateless } = exchange;

      const method = this.#methods.get(name);
      if (!method || method.only === (stateless ? 'sessions' : 'stateless'))
        throw new RpcError(CODE.methodNotFound, 'Method not found.', { status: stateless ? 404 : 200 });
      session?.running.set(id, exchange);
      const result = await method.handle(exchange);
      if (!exchange.cancelled)
        return { json: encodeResult(id, stateless ? stamped(result, method) : result), status: 200 };
    } catch (error) {
      if (!exchange?.cancelled) return this.failure(id, error);
    } finally {
      if (session?.running.get(id) === exchange) session?.running.delete(id);
    }
  }

  #initialize({ link, params }: Exchange): RpcResult {
    const asked = textParam(params.protocolVersion, 'protocolVersion');
    const revision = WITH_SESSIONS.find((known) => known === asked) ?? WITH_SESSIONS[0];
    const capabilities = carried(objectParam(params.capabilities, 'capabilities'));
    // On the HTTP+SSE transport the session began with its stream.
    if (link.session) Object.assign(link.session, { revision, capabilities });
    else link.session = this.sessions.open(link.caller, revision, capabilities);
    return { protocolVersion: revision, capabilities: CAPABILITIES, serverInfo: SERVER_INFO };
  }
}

function setLevel({ link: { session }, params: { level } }: Exchange): RpcResult {
  if (typeof level !== 'string' || !LOG_LEVELS.includes(level))
    throw invalidParams(`level must be one of: ${LOG_LEVELS.join(', ')}.`);
  if (session) session.logLevel = level;
  return {};
}

/** Adds what 2026-07-28 asks of every result. What one caller may see is never for another, nor sure to last. */
function stamped(result: RpcResult, { cacheable }: Method): RpcResult {
  result.resultType ??= 'complete';
  if (cacheable && result.resultType === 'complete') Object.assign(result, { ttlMs: 0, cacheScope: 'private' });
  ((result._meta ??= {}) as RpcResult)[META.serverInfo] = SERVER_INFO;
  return result;
}
