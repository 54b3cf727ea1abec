import type { ClientConnection } from '../../../core/calls/recipient.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import type { Peer } from '../../../lib/mcp/connection.ts';
import { CODE, encodeCall, isRequestId, LOG_LEVELS, RpcError } from '../../../lib/mcp/protocol.ts';
import { Refusal } from '../../../lib/refusal.ts';
import { lacking } from './capabilities.ts';
import type { Exchange } from './exchange.ts';

type Requests = Parameters<Peer['ask']>[0];

/** Requests that a stateless client has yet to answer. */
export interface Question {
  requests: Requests;
  resolve(results: Record<string, JsonObject>): void;
  reject(error: Error): void;
}

/** A client's request while a server works on it. A stateless client carries it on over several exchanges. */
export class ProxiedRequest implements Peer, ClientConnection {
  readonly signal: AbortSignal;
  /** For a stateless client, in the order that they came. */
  readonly questions: Question[] = [];
  onQuestion: (() => void) | undefined;
  readonly cancel: () => void;
  #exchange: Exchange;
  /** Set if the server asked for something that the client cannot do. */
  #missing: JsonObject | undefined;
  #over: Promise<void> | undefined;
  #end: (() => void) | undefined;
  #ended = false;

  constructor(exchange: Exchange, controller: AbortController) {
    this.signal = controller.signal;
    this.cancel = () => {
      if (!this.#ended) controller.abort();
      this.end();
    };
    this.#exchange = exchange;
    this.follow(exchange);
  }

  get capabilities(): JsonObject {
    return this.#exchange.capabilities;
  }

  get logLevel(): string | undefined {
    return this.#exchange.logLevel;
  }

  hasHungUp(): boolean {
    return this.#exchange.link.channel.isClosed;
  }

  onLateCancel(listener: () => void): void {
    this.#exchange.link.session?.keepAnswered(this.#exchange.id, listener);
  }

  /** Makes this the exchange that hears from the server, and whose cancellation counts. */
  follow(exchange: Exchange): void {
    this.#exchange = exchange;
    exchange.onCancel = this.cancel;
    if (exchange.cancelled) this.cancel();
  }

  notify(method: 'notifications/progress' | 'notifications/message', params: JsonObject): void {
    if (this.#ended) return;
    const { meta, link, stateless, logLevel } = this.#exchange;
    if (method === 'notifications/progress') {
      const { progressToken } = meta;
      if (isRequestId(progressToken)) link.channel.send(encodeCall(method, { ...params, progressToken }));
      return;
    }
    // A stateless client gets logs only if it asks; the others get all until they set a level.
    const least = logLevel ?? (stateless ? undefined : 'debug');
    if (least && LOG_LEVELS.indexOf(params.level as string) >= LOG_LEVELS.indexOf(least))
      link.channel.send(encodeCall(method, params));
  }

  async ask(requests: Requests): Promise<Record<string, JsonObject>> {
    if (this.#ended) throw new Error('The request has ended.');
    const { link, stateless, capabilities } = this.#exchange;
    for (const { method, params } of Object.values(requests)) {
      const requiredCapabilities = lacking(capabilities, method, params);
      if (!requiredCapabilities) continue;
      this.#missing = requiredCapabilities;
      throw new Error(`The client cannot answer ${method}.`);
    }
    const { session, channel } = link;
    if (stateless || !session) {
      return new Promise((resolve, reject) => {
        this.questions.push({ requests, resolve, reject });
        this.onQuestion?.();
      });
    }
    const over = (this.#over ??= new Promise((resolve) => (this.#end = resolve)));
    const asked = Object.entries(requests).map(
      async ([key, { method, params }]) => [key, await session.ask(channel, method, params, over)] as const,
    );
    return Object.fromEntries(await Promise.all(asked));
  }

  /** The error that a stateless client is owed if the server failed for want of one of its capabilities. */
  explain(error: unknown): RpcError | undefined {
    if (!(error instanceof Refusal && error.code === 'server_failed' && this.#exchange.stateless)) return;
    const requiredCapabilities = this.#missing ?? error.details.required_capabilities;
    if (!isObject(requiredCapabilities)) return;
    return new RpcError(CODE.missingCapability, error.message, { data: { requiredCapabilities }, status: 400 });
  }

  /** From here on nothing reaches the client, and nothing that the client does reaches the server. */
  end(): void {
    this.#ended = true;
    this.#end?.();
    while (this.questions.length > 0)
      this.questions.pop()?.reject(new Error('The request ended before the client answered.'));
  }
}
