import { randomUUID } from 'node:crypto';
import { InFlightMap } from '../../../lib/in-flight-map.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { encodeCall, type RpcMessage, type RequestId } from '../../../lib/mcp/protocol.ts';
import type { Channel } from './response.ts';

/** How many answered writes a session remembers, for a cancellation that crossed its answer on the way. */
const ANSWERS_KEPT = 16;

/** A client on a revision that begins with `initialize`. */
export class Session {
  readonly id: string;
  /** The credential that it belongs to. */
  readonly owner: string;
  revision: string;
  capabilities: JsonObject;
  logLevel: string | undefined;
  ended = false;
  /** The client's requests that are under way. */
  readonly running = new InFlightMap<{ cancel(): void }, RequestId>();
  /** The resources that it has subscribed to, each with what ends the subscription. */
  readonly watches = new Map<string, Promise<() => void>>();
  /** The stream for what belongs to no request, while the client holds one open. */
  standing: Channel | undefined;
  readonly #asked = new Map<RequestId | undefined, (answer: RpcMessage) => void>();
  readonly #answeredWrites: { id: RequestId; cancel(): void }[] = [];

  constructor(id: string, owner: string, revision: string, capabilities: JsonObject) {
    this.id = id;
    this.owner = owner;
    this.revision = revision;
    this.capabilities = capabilities;
  }

  /** Puts a request to the client, on `channel` or else on the standing stream. It is withdrawn if `over` resolves. */
  ask(channel: Channel, method: string, params: JsonObject | undefined, over: Promise<void>): Promise<JsonObject> {
    const id = randomUUID();
    const send = (json: string): boolean => channel.send(json) || (this.standing?.send(json) ?? false);
    // A server on 2026-07-28 gives a link no id, and the revision before it requires one.
    const asked = params?.mode === 'url' ? { elicitationId: id, ...params } : params;
    return new Promise((resolve, reject) => {
      if (!send(encodeCall(method, asked, id)))
        return reject(new Error('The client has no open stream to be asked on.'));
      this.#asked.set(id, ({ result, error }) => {
        if (isObject(result)) return resolve(result);
        const { message = 'The client gave no result.', code } = isObject(error) ? error : {};
        reject(Object.assign(new Error(String(message)), { code }));
      });
      void over.then(() => {
        if (!this.#asked.delete(id)) return;
        send(encodeCall('notifications/cancelled', { requestId: id }));
        reject(new Error('The request ended before the client answered.'));
      });
    });
  }

  keepAnswered(id: RequestId, cancel: () => void): void {
    if (this.#answeredWrites.push({ id, cancel }) > ANSWERS_KEPT) this.#answeredWrites.shift();
  }

  cancel(id: RequestId): void {
    (this.running.get(id) ?? this.#answeredWrites.findLast((answered) => answered.id === id))?.cancel();
  }

  answered(response: RpcMessage): void {
    this.#asked.get(response.id)?.(response);
    this.#asked.delete(response.id);
  }

  unwatch(uri: string): void {
    this.watches.get(uri)?.then(
      (stop) => stop(),
      () => {},
    );
    this.watches.delete(uri);
  }

  /** Gives up its stream and subscriptions. Requests that are under way go on. */
  end(): void {
    this.ended = true;
    this.standing?.end();
    for (const uri of this.watches.keys()) this.unwatch(uri);
  }
}
