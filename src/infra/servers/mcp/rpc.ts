import type { Logger } from 'pino';
import { asNumber, asText } from '../../../lib/coerce.ts';
import { InFlightMap } from '../../../lib/in-flight-map.ts';
import {
  isObject,
  type JsonObject,
  MAX_DEPTH,
  nestsDeeperThan,
  parseResult,
  TooManyValues,
} from '../../../lib/json.ts';
import type { RequestContext } from '../../../lib/mcp/connection.ts';
import { CODE, isMessage, outlineOfMessage, type RpcMessage } from '../../../lib/mcp/protocol.ts';
import { LATE_RESULT_MS } from '../../../lib/mcp/results.ts';
import { cancelledFault } from '../abort.ts';
import { ServerFault, tooManyValues } from '../fault.ts';
import { type Addressee, answer, Audience, latestCall } from './server-requests.ts';
import type { MessageHandler, OutgoingMessage, Transport } from './transport.ts';

/**
 * The error codes after which a write may have run: an internal error, and those with which proxies report a lost call.
 */
const UNCERTAIN = new Set([CODE.internal, -32000, -32001]);
const MAX_BAD_LINES_LOGGED = 100;

interface PendingRequest {
  context: RequestContext;
  resolve(result: JsonObject): void;
  reject(fault: ServerFault): void;
  /** Listens to the context's signal, which may outlast the request. */
  cancel: () => void;
  /** Started when the request is aborted. Until it fires, a late result is still taken. */
  linger?: NodeJS.Timeout;
}

export interface RpcEvents {
  /** `about` is the request on whose stream it came, where the transport can tell. */
  notification(method: string, params: JsonObject, about?: RequestContext): void;
  lost(reason: string): void;
  reinitialize(): Promise<void>;
}

function faultOf(server: string, error: unknown): ServerFault {
  if (nestsDeeperThan(MAX_DEPTH, error)) return malformed(server, 'its error nests too deeply');
  const { code, message, data } = isObject(error) ? error : ({} as JsonObject);
  const rpcError = { code: typeof code === 'number' ? code : CODE.internal, message: asText(message), data };
  return new ServerFault('server_failed', `${server} answered with error ${rpcError.code}: ${rpcError.message}`, {
    mayHaveRun: UNCERTAIN.has(rpcError.code),
    transient: false,
    rpcError,
  });
}

/** JSON-RPC with one server: requests and their answers, progress and cancellation. */
export class Rpc implements MessageHandler {
  readonly name: string;
  readonly transport: Transport;
  /** Why the connection ended, once it has. */
  lost?: string;
  events?: RpcEvents;
  readonly #log: Logger;
  readonly #pending = new InFlightMap<PendingRequest>();
  /** The calls that run as tasks of 2025-11-25, by their progress tokens, which outlast their requests. */
  readonly #tasks = new Map<number, RequestContext>();
  readonly #audience = new Audience();
  #badLines = 0;

  constructor(name: string, log: Logger, open: (handler: MessageHandler) => Transport) {
    this.name = name;
    this.#log = log;
    this.transport = open(this);
  }

  /** `params._meta`, if it is there, gains a progress token. */
  request(method: string, params: JsonObject, how: Omit<OutgoingMessage, 'message'> = {}): Promise<JsonObject> {
    const { stateless, inputSchema, context = {} } = how;
    if (this.lost !== undefined) return Promise.reject(this.#connectionLost(false));
    if (context.signal?.aborted) return Promise.reject(cancelledFault(this.name, false));
    return new Promise<JsonObject>((resolve, reject) => {
      const cancel = (): void => this.#cancel(id, stateless);
      const id = this.#pending.add({ context, resolve, reject, cancel });
      context.signal?.addEventListener('abort', cancel);
      this.#audience.add(context);
      if (context.onActivity) (params._meta as JsonObject).progressToken = id;
      if (params.task) this.#tasks.set(id, context);
      this.transport
        .send({ message: { jsonrpc: '2.0', id, method, params }, stateless, inputSchema, context })
        ?.catch((fault: ServerFault) => this.fail(id, fault));
    });
  }

  /** Must be called when a request with `task`, and the task that it began, have ended. */
  endTask(context: RequestContext): void {
    for (const [token, its] of this.#tasks) if (its === context) this.#tasks.delete(token);
  }

  /** Sends a notification or a response. Nothing waits on one, so one that does not arrive is only logged. */
  async post(message: RpcMessage): Promise<void> {
    const context = { signal: AbortSignal.timeout(10_000) };
    await this.transport
      .send({ message: { jsonrpc: '2.0', ...message }, context })
      ?.catch((fault: ServerFault) => this.#log.debug(fault.message));
  }

  receive(text: string, about?: number): void {
    let value: unknown;
    try {
      value = parseResult(text.trimStart());
    } catch (error) {
      if (error instanceof TooManyValues) return this.#refuse(outlineOfMessage(text.trimStart()));
    }
    for (const message of Array.isArray(value) ? value : [value]) {
      if (isMessage(message) && !nestsDeeperThan(MAX_DEPTH, message.params)) this.#take(message, about);
      else if (text.trim() !== '' && this.#badLines++ < MAX_BAD_LINES_LOGGED)
        this.#log.warn({ line: text.slice(0, 200) }, `${this.name} sent a line that is not MCP. It was skipped.`);
    }
  }

  fail(id: number, fault: ServerFault): void {
    this.#settle(id)?.reject(fault);
  }

  awaits(id: number): boolean {
    return this.#pending.get(id) !== undefined;
  }

  markLost(reason: string): void {
    if (this.lost !== undefined) return;
    this.lost = reason;
    this.events?.lost(reason);
    for (const id of this.#pending.keys()) this.fail(id, this.#connectionLost(true));
  }

  async reinitialize(): Promise<void> {
    await this.events?.reinitialize();
  }

  /** A server that is asked to stop may still answer what it has in hand. */
  async close(): Promise<void> {
    this.events = undefined;
    await this.transport.close();
    this.markLost('It was stopped.');
  }

  #connectionLost(mayHaveRun: boolean): ServerFault {
    const code = mayHaveRun ? 'server_failed' : 'server_unavailable';
    return new ServerFault(code, `The connection to ${this.name} was lost.`, { mayHaveRun, transient: true });
  }

  #settle(id: number): PendingRequest | undefined {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    clearTimeout(pending?.linger);
    pending?.context.signal?.removeEventListener('abort', pending.cancel);
    return pending;
  }

  #cancel(id: number, stateless?: boolean): void {
    const pending = this.#pending.get(id);
    if (!pending) return;
    pending.linger = setTimeout(() => this.fail(id, cancelledFault(this.name, true)), LATE_RESULT_MS).unref();
    // A server that is told to cancel drops its result, which is what would settle the outcome of a write.
    if (pending.context.runsToItsEnd || (stateless && this.transport.hasStreams)) return;
    void this.post({ method: 'notifications/cancelled', params: { requestId: id } });
  }

  #refuse(message: RpcMessage | undefined): void {
    const fault = tooManyValues(this.name);
    if (message && message.method === undefined) this.fail(Number(message.id ?? NaN), fault);
    else this.#log.warn(`${fault.message} The message was skipped.`);
  }

  #take(message: RpcMessage, about?: number): void {
    const { id, method, params = {}, result, error } = message;
    if (method === undefined) {
      const pending = this.#settle(asNumber(id));
      if (error != null) pending?.reject(faultOf(this.name, error));
      else if (isObject(result)) pending?.resolve(result);
      else pending?.reject(malformed(this.name, 'it is not an object'));
    } else if (id !== undefined) {
      void answer(message, this.#callerOf(about)).then((response) => this.post({ id, ...response }));
    } else if (method === 'notifications/progress') {
      const { progressToken, ...progress } = params ?? {};
      const token = asNumber(progressToken);
      const context = this.#pending.get(token)?.context ?? this.#tasks.get(token);
      context?.onActivity?.();
      context?.peer?.notify(method, progress);
    } else if (method === 'notifications/message') {
      const caller = this.#callerOf(about);
      if (typeof caller === 'object') caller.peer?.notify(method, params ?? {});
    } else this.events?.notification(method, params ?? {}, this.#pending.get(about ?? NaN)?.context);
  }

  #callerOf(about?: number): Addressee {
    const candidates = about === undefined ? this.#pending.values() : [this.#pending.get(about)];
    const running = candidates.flatMap((pending) => pending?.context ?? []);
    return about === undefined
      ? this.#audience.addresseeAmong([...this.#tasks.values(), ...running])
      : latestCall(running);
  }
}

export function malformed(server: string, why: string): ServerFault {
  const message = `${server} gave a result that is not valid MCP: ${why}.`;
  return new ServerFault('invalid_output', message, { mayHaveRun: true, transient: false });
}
