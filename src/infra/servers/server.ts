import type { Logger } from 'pino';
import type { ServerConfig } from '../../config/servers.ts';
import type { Health, ServerView } from '../../lib/contracts/tools.ts';
import { within } from '../../lib/delays.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { Connection, ServerListing, RequestContext, Subscriber, ToolResult } from '../../lib/mcp/connection.ts';
import type { Runtime } from '../../lib/runtime.ts';
import { Breaker } from './breaker.ts';
import { noUser, ServerCredentials } from './credentials.ts';
import { notSent, type ServerFault } from './fault.ts';
import type { GrantStore } from './grant.ts';
import type { Intake } from './intake.ts';
import type { Link } from './link.ts';
import { RequestGate, type SendContext } from './request-gate.ts';
import { ResourceSubscriptions } from './resource-subscriptions.ts';
import { SharedLink } from './shared-link.ts';
import { UserLinks } from './user-links.ts';

const NOTHING_LISTED: ServerListing = { tools: [] };

export interface ServerOptions {
  name: string;
  config: ServerConfig;
  dir: string;
  dataDir: string;
  runtime: Runtime;
  intake: Intake;
  grants: GrantStore;
  onChange: (server: Server) => void;
  /** Called when what the server lists to a user has changed. */
  onUserChange: (userId: string) => void;
  /** The server whose listing and resource subscriptions this one takes over. */
  replaces?: Server;
}

/**
 * A server of any kind, with reconnection, time limits, a circuit breaker and a queue. It never sends a request twice.
 */
export class Server {
  readonly name: string;
  /** A change to the settings behind these makes a new server. */
  readonly credentials: ServerCredentials;
  /** Set for an MCP server with `login: per_user`, which has no connection that callers share. */
  readonly users?: UserLinks;
  #config: ServerConfig;
  readonly #log: Logger;
  readonly #onChange: () => void;
  readonly #shared?: SharedLink;
  readonly #breaker: Breaker;
  readonly #subscriptions: ResourceSubscriptions;
  readonly #gate: RequestGate;
  #retired = false;

  constructor({
    name,
    config,
    dir,
    dataDir,
    runtime,
    intake,
    grants,
    onChange,
    onUserChange,
    replaces,
  }: ServerOptions) {
    this.name = name;
    this.credentials = new ServerCredentials(name, config, { store: grants, clock: runtime.clock });
    this.#config = config;
    this.#log = runtime.log.child({ server: name });
    this.#subscriptions = replaces ? replaces.#subscriptions : new ResourceSubscriptions();
    this.#subscriptions.moveTo(undefined);
    this.#breaker = new Breaker(runtime.clock, () => {
      if (this.#retired) return;
      if (this.breaker === 'open') this.#log.warn(`The breaker of ${name} is open.`);
      onChange(this);
    });
    this.#onChange = () => this.#retired || onChange(this);
    const { credentials } = this;
    const current = (): ServerConfig => this.#config;
    this.#gate = new RequestGate({ name, intake, breaker: this.#breaker, config: current, link: () => this.#link });
    const options = { name, dir, dataDir, log: this.#log, intake, config: current, credentials };
    if (credentials.login?.perUser && credentials.login.isMcp)
      this.users = new UserLinks({ ...options, grants, onChange: onUserChange, replaces: replaces?.users });
    else
      this.#shared = new SharedLink({
        ...options,
        listing: replaces?.listing,
        onChange: this.#onChange,
        onConnection: (connection) => this.#subscriptions.moveTo(connection),
        isRetired: () => this.#retired,
      });
  }

  get config(): ServerConfig {
    return this.#config;
  }

  /** What its tools' and prompts' names start with. Empty for none. */
  get prefix(): string {
    return this.#config.prefix ?? this.name;
  }

  get lastFailure(): ServerView['last_failure'] {
    return this.#link?.lastFailure;
  }

  /** The reason may quote the server's own output, so it is for operators and not for callers. */
  get health(): Health {
    return this.#shared?.health ?? { state: 'per_user' };
  }

  /** The last known listing, which is kept while the server is down. `allow` has not been applied to it. */
  get listing(): ServerListing {
    return this.#link?.listing ?? NOTHING_LISTED;
  }

  get breaker(): Breaker['state'] {
    return this.#breaker.state;
  }

  /** How many requests are waiting for a slot. */
  get queued(): number {
    return this.#gate.slots.waiting;
  }

  /** Whether it is up or lacks only a sign-in, with its breaker closed or due for a probe. */
  get available(): boolean {
    return (this.#shared?.isUp ?? true) && this.#breaker.state !== 'open';
  }

  /** Set until the first attempt to connect has succeeded or failed, and resolves then. */
  get starting(): Promise<void> | undefined {
    return this.#link?.starting;
  }

  /** Whether a user's request can go without waiting for `prepare`. */
  isPreparedFor(userId: string | undefined): boolean {
    const { login } = this.credentials;
    if (!login) return true;
    const grant = this.credentials.grantFor(userId);
    const state = grant?.state;
    if (!state || grant.isMissing(state)) return false;
    if (this.users) return this.users.listingOf(userId as string) !== undefined;
    const { health, signedInAt } = this.#link as Link;
    return (
      !login.isMcp || (health.state !== 'login_required' && signedInAt === state.signedInAt && !this.#shared?.relinking)
    );
  }

  /** Reads the grant that serves a user, and connects with it. Rejects with `login_required` if there is none. */
  async prepare(userId: string | undefined): Promise<void> {
    if (!this.credentials.login) return;
    const grant = this.credentials.grantFor(userId);
    if (!grant) throw noUser(this.name);
    // A user's tools are known even if their grant has ended, so that a retry is still recognised.
    await grant.require().finally(() => this.users?.load(userId as string));
    this.#shared?.relink();
    await this.#shared?.relinking;
    if (this.#link?.health.state === 'login_required') throw this.#link.fault as ServerFault;
  }

  /** Must be called when the shared grant, or a user's, has been read, begun or ended. */
  followGrant(userId: string | undefined): void {
    if (userId !== undefined) return this.users?.followGrant(userId);
    this.#shared?.relink();
    this.#onChange();
  }

  /** Why a request would be refused right now. */
  unavailable(): ServerFault | undefined {
    return this.#gate.unavailable();
  }

  call(tool: string, args: JsonObject, context: SendContext): Promise<ToolResult> {
    return this.#send(context, (connection, request) => connection.call(tool, args, request));
  }

  /** Any other MCP request, such as `resources/read`. */
  request(method: string, params: JsonObject, context: SendContext): Promise<JsonObject> {
    return this.#send(
      context,
      (connection, request) =>
        connection.request?.(method, params, request) ??
        Promise.reject(notSent('server_failed', `${this.name} offers tools only.`)),
    );
  }

  /** Reports changes to a resource, across reconnections, until the returned function is called. */
  watchResource(uri: string, onUpdate: () => void, { userId, credentials }: Subscriber): Promise<() => void> {
    if (this.users) return this.users.watch(userId as string, uri, onUpdate);
    const config = this.#config;
    const isToldTheUser = 'forward_user' in config && (config.forward_user || ('url' in config && config.user_header));
    return this.#subscriptions.add(uri, onUpdate, isToldTheUser ? { userId, credentials } : {});
  }

  /** Resolves once the first attempt to connect has succeeded, failed or been waited for long enough. */
  tried(): Promise<void> {
    return this.#link?.tried ?? Promise.resolve();
  }

  /** Applies changed settings that need no new connection. */
  adjust(config: ServerConfig): void {
    this.#config = config;
    this.#gate.slots.fill();
  }

  /**
   * Closes once the running calls have ended, so that an edit of the config leaves no write with an unknown outcome.
   */
  async retire(): Promise<void> {
    this.#retired = true;
    await within(this.#config.max_duration, this.#gate.slots.idle(), { ref: false });
    await this.close();
  }

  async close(): Promise<void> {
    this.#retired = true;
    this.#breaker.close();
    await Promise.all([this.users?.close(), this.#shared?.close()]);
  }

  get #link(): Link | undefined {
    return this.#shared?.current;
  }

  #send<T extends ToolResult | JsonObject>(
    context: SendContext,
    send: (connection: Connection, request: RequestContext) => Promise<T>,
  ): Promise<T> {
    return this.#gate.send(context, (request) => {
      const sendOn = (connection?: Connection): Promise<T> => send(connection as Connection, request);
      return this.users?.use(context.userId as string, request, sendOn) ?? (this.#link as Link).use(sendOn);
    });
  }
}
