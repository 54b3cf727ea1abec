import { randomUUID } from 'node:crypto';
import { asText } from '../../../lib/coerce.ts';
import { InFlightMap } from '../../../lib/in-flight-map.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { encodeCall, type RpcMessage, type RequestId } from '../../../lib/mcp/protocol.ts';
import type { ClientChannel } from './response.ts';

/** How many answered writes a session remembers, in case a cancellation arrives after the response was sent. */
const ANSWERS_KEPT = 16;
/** How long a cancellation of a request that has not arrived waits for it. */
const OVERTAKEN_WITHIN_MS = 10_000;

/** The state of one client on a revision that begins with `initialize`. */
export class McpSession {
  readonly id: string;
  /** The credential that it belongs to. */
  readonly owner: string;
  revision: string;
  capabilities: JsonObject;
  logLevel: string | undefined;
  ended = false;
  /** The client's in-flight requests. */
  readonly running = new InFlightMap<{ cancel(): void }, RequestId>();
  /** Its resource subscriptions by URI, each with the function that unsubscribes. */
  readonly watches = new Map<string, Promise<() => void>>();
  /** The SSE stream for messages that belong to no request, while the client holds one open. */
  standaloneStream: ClientChannel | undefined;
  readonly #awaitingResponse = new Map<RequestId | undefined, (answer: RpcMessage) => void>();
  readonly #answeredWrites: { id: RequestId; cancel(): void }[] = [];
  readonly #earlyCancels: { id: RequestId; at: number }[] = [];

  constructor(id: string, owner: string, revision: string, capabilities: JsonObject) {
    this.id = id;
    this.owner = owner;
    this.revision = revision;
    this.capabilities = capabilities;
  }

  /**
   * Sends a request to the client, on `channel` or else on the standalone stream. The request is cancelled if
   * `whenEnded` resolves first.
   */
  ask(
    channel: ClientChannel,
    method: string,
    params: JsonObject | undefined,
    whenEnded: Promise<void>,
  ): Promise<JsonObject> {
    const id = randomUUID();
    const send = (json: string): boolean => channel.send(json) || (this.standaloneStream?.send(json) ?? false);
    // A URL elicitation has no id in 2026-07-28, but the revision before it requires one.
    const sentParams = params?.mode === 'url' ? { elicitationId: id, ...params } : params;
    return new Promise((resolve, reject) => {
      if (!send(encodeCall(method, sentParams, id)))
        return reject(new Error('The client has no open stream to be asked on.'));
      this.#awaitingResponse.set(id, ({ result, error }) => {
        if (isObject(result)) return resolve(result);
        const { message = 'The client gave no result.', code } = isObject(error) ? error : {};
        reject(Object.assign(new Error(asText(message)), { code }));
      });
      void whenEnded.then(() => {
        if (!this.#awaitingResponse.delete(id)) return;
        send(encodeCall('notifications/cancelled', { requestId: id }));
        reject(new Error('The request ended before the client answered.'));
      });
    });
  }

  rememberAnswered(id: RequestId, cancel: () => void): void {
    this.#answeredWrites.push({ id, cancel });
    if (this.#answeredWrites.length > ANSWERS_KEPT) this.#answeredWrites.shift();
  }

  cancel(id: RequestId): void {
    const request = this.running.get(id) ?? this.#answeredWrites.findLast((write) => write.id === id);
    if (request) return request.cancel();
    this.#earlyCancels.push({ id, at: performance.now() });
    if (this.#earlyCancels.length > ANSWERS_KEPT) this.#earlyCancels.shift();
  }

  /** A cancellation travels on a connection of its own, and so may be read before the request that it names. */
  wasCancelledEarly(id: RequestId): boolean {
    return this.#earlyCancels.some((cancel) => cancel.id === id && performance.now() - cancel.at < OVERTAKEN_WITHIN_MS);
  }

  handleResponse(response: RpcMessage): void {
    this.#awaitingResponse.get(response.id)?.(response);
    this.#awaitingResponse.delete(response.id);
  }

  unwatch(uri: string): void {
    this.watches.get(uri)?.then(
      (stop) => stop(),
      () => {},
    );
    this.watches.delete(uri);
  }

  /** Closes the session's stream and subscriptions. In-flight requests continue. */
  end(): void {
    this.ended = true;
    this.standaloneStream?.end();
    for (const uri of this.watches.keys()) this.unwatch(uri);
  }
}
