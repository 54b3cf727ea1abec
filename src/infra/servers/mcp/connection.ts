import { backoff, pause, within } from '../../../lib/delays.ts';
import { messageOf } from '../../../lib/errors.ts';
import { type JsonObject, stringifyJson } from '../../../lib/json.ts';
import type { Connection, ServerListing, RequestContext, ToolResult } from '../../../lib/mcp/connection.ts';
import { CODE } from '../../../lib/mcp/protocol.ts';
import type { ConnectContext } from '../connect-context.ts';
import { ServerFault } from '../fault.ts';
import { type Handshake, initialize } from './handshake.ts';
import { readListing } from './listing.ts';
import { Requests } from './requests.ts';
import type { Rpc } from './rpc.ts';

/** The limit on requests that the gateway makes for itself. */
const OWN_REQUEST_MS = 60_000;
/** Not every server says when its lists change. */
const REFRESH_EVERY_MS = 300_000;
/** After so many attempts in a row that reach nobody, the server counts as down. */
const UNREACHABLE_AFTER = 5;

/** An MCP server of any revision, over any transport, with its lists kept up to date. */
export class McpConnection implements Connection {
  listing: ServerListing = { tools: [] };
  readonly #rpc: Rpc;
  readonly #requests: Requests;
  readonly #context: ConnectContext;
  readonly #closing = new AbortController();
  readonly #watched = new Map<string, () => void>();
  #handshake: Handshake;
  #inputSchemas = new Map<string, JsonObject>();
  #reading: Promise<void> = Promise.resolve();
  #readIsDue = false;
  #timer?: NodeJS.Timeout;
  #onAcknowledged?: () => void;

  constructor(rpc: Rpc, handshake: Handshake, forwardUser: boolean, context: ConnectContext) {
    this.#rpc = rpc;
    this.#handshake = handshake;
    this.#requests = new Requests(rpc, handshake.stateless, forwardUser);
    this.#context = context;
  }

  async open(): Promise<this> {
    this.#rpc.events = {
      notification: (method, params) => this.#onNotification(method, params),
      lost: (reason) => this.#context.onLost(reason),
      reinitialize: () => this.#reinitialize(),
    };
    await (this.#reading = this.#read());
    this.#timer = setInterval(this.#refresh, REFRESH_EVERY_MS).unref();
    const { stateless, capabilities } = this.#handshake;
    const [toolsListChanged, promptsListChanged, resourcesListChanged] = ['tools', 'prompts', 'resources'].map(
      (kind) => capabilities[kind]?.listChanged === true,
    );
    const { signal } = this.#closing;
    if (!stateless) void this.#keepStreamOpen(async () => this.#rpc.transport.listen?.(this.#refresh, signal), signal);
    else if (toolsListChanged || promptsListChanged || resourcesListChanged)
      this.#listen({ toolsListChanged, promptsListChanged, resourcesListChanged }, signal);
    return this;
  }

  call(tool: string, args: JsonObject, context: RequestContext): Promise<ToolResult> {
    return this.#requests.call(tool, args, context, this.#inputSchemas.get(tool));
  }

  request(method: string, params: JsonObject, context: RequestContext): Promise<JsonObject> {
    return this.#requests.send(method, params, context);
  }

  async watchResource(uri: string, onUpdate: () => void): Promise<() => void> {
    const { stateless, capabilities } = this.#handshake;
    if (!capabilities.resources?.subscribe) return () => {};
    const stopping = new AbortController();
    this.#watched.set(uri, onUpdate);
    if (stateless) {
      this.#listen({ resourceSubscriptions: [uri] }, AbortSignal.any([stopping.signal, this.#closing.signal]));
      await within(1000, new Promise<void>((resolve) => (this.#onAcknowledged = resolve)));
    } else await this.#ownRequest('resources/subscribe', { uri });
    return () => {
      this.#watched.delete(uri);
      stopping.abort();
      if (!stateless) this.#ownRequest('resources/unsubscribe', { uri }).catch(() => {});
    };
  }

  close(): Promise<void> {
    clearInterval(this.#timer);
    this.#closing.abort();
    return this.#rpc.close();
  }

  readonly #ownRequest = async (method: string, params: JsonObject): Promise<JsonObject> => {
    const giveUp = new AbortController();
    const result = await within(OWN_REQUEST_MS, this.#requests.send(method, params, { signal: giveUp.signal }));
    if (result) return result;
    giveUp.abort();
    const message = `${this.#rpc.name} did not answer ${method}.`;
    throw new ServerFault('timeout', message, { mayHaveRun: false, transient: true });
  };

  async #read(): Promise<void> {
    const listing = await readListing(this.#ownRequest, this.#handshake, this.#context.log);
    if (stringifyJson(listing) === stringifyJson(this.listing)) return;
    this.listing = listing;
    this.#inputSchemas = new Map(listing.tools.map(({ name, inputSchema }) => [name, inputSchema]));
    this.#context.onChange();
  }

  /** Reads the server's lists again. A burst of changes costs one more reading, which starts after the last of them. */
  readonly #refresh = (): void => {
    if (this.#readIsDue) return;
    this.#readIsDue = true;
    const next = async (): Promise<void> => {
      if (!(await pause(50, this.#closing.signal))) return;
      this.#readIsDue = false;
      await this.#read().catch((error: unknown) => {
        if (!this.#closing.signal.aborted) this.#context.log.warn(`Its lists could not be read. ${messageOf(error)}`);
      });
    };
    this.#reading = this.#reading.then(next, () => {});
  };

  #onNotification(method: string, { uri }: JsonObject): void {
    if (method === 'notifications/resources/updated') this.#watched.get(uri as string)?.();
    if (method === 'notifications/subscriptions/acknowledged') this.#onAcknowledged?.();
    // Whatever changed before a subscription began went unannounced.
    if (/\/(list_changed|acknowledged)$/.test(method)) this.#refresh();
  }

  #listen(notifications: JsonObject, signal: AbortSignal): void {
    const listen = async (): Promise<boolean> => {
      // Each attempt has a signal of its own, so that listeners do not pile up on the lasting one.
      await this.#requests.send('subscriptions/listen', { notifications }, { signal: AbortSignal.any([signal]) });
      return true;
    };
    void this.#keepStreamOpen(listen, signal);
  }

  /** Opens a stream again whenever it ends, for as long as the server has such a stream. */
  async #keepStreamOpen(stream: () => Promise<boolean | undefined>, signal: AbortSignal): Promise<void> {
    let [failures, unreached] = [0, 0];
    do {
      const startedAt = performance.now();
      const outcome = await stream().catch((fault: ServerFault) => fault);
      if (!outcome || (outcome !== true && outcome.details.rpcError?.code === CODE.methodNotFound)) return;
      failures = performance.now() - startedAt > 1000 ? 1 : failures + 1;
      unreached = outcome !== true && outcome.code === 'server_unavailable' ? unreached + 1 : 0;
      if (unreached === UNREACHABLE_AFTER) this.#rpc.markLost(messageOf(outcome));
    } while (await pause(backoff(failures), signal));
  }

  async #reinitialize(): Promise<void> {
    try {
      const handshake = await within(OWN_REQUEST_MS, initialize(this.#rpc));
      if (!handshake) throw new Error('It did not answer initialize.');
      this.#handshake = handshake;
    } catch (error) {
      this.#context.onLost(messageOf(error));
      const message = `${this.#rpc.name} has restarted, and no new session could be opened.`;
      throw new ServerFault('server_unavailable', message, { mayHaveRun: false, transient: true });
    }
    this.#refresh();
    for (const [uri, onUpdate] of this.#watched)
      this.#ownRequest('resources/subscribe', { uri }).then(onUpdate, () => {});
  }
}
