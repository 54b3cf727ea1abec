import type { CallAddress, ClientConnection } from '../../../core/calls/recipient.ts';
import { Cancellation } from '../../../lib/cancellation.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import type { Peer } from '../../../lib/mcp/connection.ts';
import { CODE, encodeCall, isRequestId, LOG_LEVELS, RpcError } from '../../../lib/mcp/protocol.ts';
import { Refusal } from '../../../lib/refusal.ts';
import { missingCapability } from './capabilities.ts';
import type { ClientRequest } from './client-request.ts';

type InputRequests = Parameters<Peer['ask']>[0];

/** A server's requests for input that a stateless client has not answered yet. */
export interface PendingInput {
  requests: InputRequests;
  /** Tells it from the request's other rounds of input. */
  round: number;
  /** The responses that have come through `tasks/update`. */
  responses: Map<string, JsonObject>;
  resolve(results: Record<string, JsonObject>): void;
  reject(error: Error): void;
}

/**
 * A client's request while a server works on it. It relays the server's notifications and requests to the client. For a
 * stateless client it can span several JSON-RPC requests, one for each round of input.
 */
export class ProxiedRequest implements Peer, ClientConnection {
  readonly signal = new Cancellation();
  /** The input that a stateless client still owes, oldest first. */
  readonly pendingInputs: PendingInput[] = [];
  onPendingInput: (() => void) | undefined;
  onServerTask: (() => void) | undefined;
  onJoined: ((first: CallAddress) => void) | undefined;
  /** Where the call can be looked up, once it has been sent. */
  sent: CallAddress | undefined;
  /** The held call that its user has decided in a form. If that is sent, its server's questions come here. */
  confirmed: CallAddress | undefined;
  /** Set once the call goes on without its request. It resolves when the call has ended. */
  detached: Promise<void> | undefined;
  /** What the server's latest report of progress said. */
  progressMessage: string | undefined;
  #rounds = 0;
  #progress = -Infinity;
  #request: ClientRequest;
  /** Set if the server asked for something that the client cannot do. */
  #missingCapabilities: JsonObject | undefined;
  #whenEnded: Promise<void> | undefined;
  #resolveEnded: (() => void) | undefined;
  #ended = false;

  constructor(request: ClientRequest) {
    this.#request = request;
    this.follow(request);
  }

  readonly cancel = (): void => {
    if (!this.#ended) this.signal.abort();
    this.end();
  };

  get capabilities(): JsonObject {
    return this.#request.capabilities;
  }

  get logLevel(): string | undefined {
    return this.#request.logLevel;
  }

  hasHungUp(): boolean {
    return this.#request.hasHungUp();
  }

  onSent(call: CallAddress): void {
    this.sent = call;
  }

  /** Whether the questions of this call's server come to this request. */
  carries({ journalId, callId }: CallAddress): boolean {
    const own = this.confirmed ?? this.sent;
    return own?.journalId === journalId && own.callId === callId;
  }

  reserveAnswer(answer: unknown): boolean {
    return this.#request.reserveAnswer(answer);
  }

  answerTurn(): Promise<void> | undefined {
    return this.#request.transport.memory.answerTurn();
  }

  onLateCancel(listener: () => void): void {
    this.#request.transport.session?.rememberAnswered(this.#request.id, listener);
  }

  /** Routes the server's messages to `request` from now on, and lets `request` cancel the work. */
  follow(request: ClientRequest): void {
    this.#request = request;
    this.#progress = -Infinity;
    request.onCancel = this.cancel;
    if (request.cancelled) this.cancel();
  }

  /** Lets a call go on after its client has been given the handle of an MCP task. Its outcome is left to the journal. */
  detach(calling: Promise<unknown>): Promise<void> {
    const { memory } = this.#request.transport;
    this.#request.onCancel = undefined;
    this.onPendingInput = undefined;
    memory.retain();
    return (this.detached = calling.then(memory.release, memory.release));
  }

  /** The server's unanswered requests, if it has any, under keys that no other round of input has. */
  openQuestions(): InputRequests | undefined {
    const open = this.pendingInputs.flatMap(({ requests, round, responses }) =>
      Object.entries(requests).flatMap(([key, request]) => (responses.has(key) ? [] : [[`${round}:${key}`, request]])),
    );
    return open.length > 0 ? (Object.fromEntries(open) as InputRequests) : undefined;
  }

  /** Takes responses under the keys of `openQuestions`. The server is given each round once all of it is answered. */
  answerQuestions(given: Map<string, JsonObject>): void {
    for (const pending of [...this.pendingInputs]) {
      const { requests, round, responses } = pending;
      const keys = Object.keys(requests);
      for (const key of keys) {
        const response = responses.get(key) ?? given.get(`${round}:${key}`);
        if (response) responses.set(key, response);
      }
      if (responses.size < keys.length) continue;
      this.pendingInputs.splice(this.pendingInputs.indexOf(pending), 1);
      pending.resolve(Object.fromEntries(responses));
    }
  }

  notify(method: Parameters<Peer['notify']>[0], params: JsonObject): void {
    if (this.#ended) return;
    if (method === 'notifications/tasks') return this.onServerTask?.();
    const { meta, transport, stateless, logLevel } = this.#request;
    if (method === 'notifications/progress') {
      if (typeof params.message === 'string') this.progressMessage = params.message;
      // Progress must increase, and a server counts from the start again when a read is retried.
      if (typeof params.progress !== 'number' || params.progress <= this.#progress) return;
      this.#progress = params.progress;
      const { progressToken } = meta;
      if (isRequestId(progressToken)) transport.channel.send(encodeCall(method, { ...params, progressToken }));
      return;
    }
    // A stateless client gets logs only if it asks; the others get all until they set a level.
    const minimumLevel = logLevel ?? (stateless ? undefined : 'debug');
    if (minimumLevel && LOG_LEVELS.indexOf(params.level as string) >= LOG_LEVELS.indexOf(minimumLevel))
      transport.channel.send(encodeCall(method, params));
  }

  async ask(requests: InputRequests): Promise<Record<string, JsonObject>> {
    if (this.#ended) throw new Error('The request has ended.');
    const { transport, stateless, capabilities } = this.#request;
    for (const { method, params } of Object.values(requests)) {
      const requiredCapabilities = missingCapability(capabilities, method, params);
      if (!requiredCapabilities) continue;
      this.#missingCapabilities = requiredCapabilities;
      throw new Error(`The client cannot answer ${method}.`);
    }
    const { session, channel } = transport;
    if (stateless || !session) {
      return new Promise((resolve, reject) => {
        this.pendingInputs.push({ requests, round: ++this.#rounds, responses: new Map(), resolve, reject });
        this.onPendingInput?.();
      });
    }
    this.#whenEnded ??= new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });
    const whenEnded = this.#whenEnded;
    const responses = Object.entries(requests).map(
      async ([key, { method, params }]) => [key, await session.ask(channel, method, params, whenEnded)] as const,
    );
    return Object.fromEntries(await Promise.all(responses));
  }

  /** Returns the error that MCP specifies if the server failed because a stateless client lacks a capability. */
  missingCapabilityError(error: unknown): RpcError | undefined {
    if (!(error instanceof Refusal && error.code === 'server_failed' && this.#request.stateless)) return;
    const requiredCapabilities = this.#missingCapabilities ?? error.details.required_capabilities;
    if (!isObject(requiredCapabilities)) return;
    return new RpcError(CODE.missingCapability, error.message, { data: { requiredCapabilities }, status: 400 });
  }

  /** Stops relaying messages in both directions, and rejects the input requests that are still open. */
  end(): void {
    this.#ended = true;
    this.#resolveEnded?.();
    while (this.pendingInputs.length > 0)
      this.pendingInputs.pop()?.reject(new Error('The request ended before the client answered.'));
  }
}
