import type { Signal } from '../cancellation.ts';
import type { JsonObject } from '../json.ts';

/** A tool as its server describes it, in MCP's shape. Nothing in it has been checked yet. */
export interface ToolDefinition {
  name: string;
  title?: string;
  description?: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  annotations?: { readOnlyHint?: boolean; idempotentHint?: boolean; [hint: string]: unknown };
  [member: string]: unknown;
}

export interface ContentBlock {
  type: string;
  [member: string]: unknown;
}

/** What a tool answered, in MCP's shape. `isError` means that the tool took the call and failed. */
export interface ToolResult {
  content: ContentBlock[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: JsonObject;
  /** Set by a connection on an error with which the server turned the call down before the tool ran. */
  rejectedByProtocol?: true;
}

/** Everything that a server offers. Its lists are in MCP's shapes. */
export interface ServerListing {
  /** What it wants a model to know. */
  instructions?: string;
  tools: ToolDefinition[];
  prompts?: JsonObject[];
  resources?: JsonObject[];
  resourceTemplates?: JsonObject[];
}

/** The client behind one request, as far as a server may talk to it, whichever revision either speaks. */
export interface Peer {
  /** MCP client capabilities: `elicitation`, `sampling`, `roots`, and the extensions for tasks and apps. */
  capabilities: JsonObject;
  /** The least severe log level that the client asked for, if it asked. */
  logLevel?: string;
  /**
   * Takes the params of `notifications/progress` (less the token) or of `notifications/message`. With
   * `notifications/tasks`, it is told that the server has made a task of the request.
   */
  notify(method: `notifications/${'progress' | 'message' | 'tasks'}`, params: JsonObject): void;
  /** Puts one round of elicitation, sampling or roots requests to the client, and gives the results by key. */
  ask(requests: Record<string, { method: string; params?: JsonObject }>): Promise<Record<string, JsonObject>>;
}

/** Header values by lower-case name. */
export type HeaderMap = Readonly<Record<string, string>>;

/** A server's refusal of the credentials that a request went with. */
export interface Denial {
  status: 401 | 403;
  /** Its `WWW-Authenticate` header. */
  challenge?: string | string[];
  /** Whether the request had already been sent once more, after an earlier denial. */
  isRepeat: boolean;
}

/** What Taskward presents to a server over the network. */
export interface Credentials {
  /** The headers for one request: at once, unless a token must be fetched first. Rejects with a `ServerFault`. */
  headers(): HeaderMap | Promise<HeaderMap>;
  /**
   * To be called with what `headers` gave. True if the request is to be sent once more, with another token. Rejects with
   * `login_required` if only a sign-in would help.
   */
  rejected(sent: HeaderMap, denial: Denial): boolean | Promise<boolean>;
  /** Takes the OAuth token that was sent out of an answer that repeats it. */
  withoutToken<Text extends string | Buffer>(sent: HeaderMap, answer: Text): Text;
}

/** What goes with one request to a server. */
export interface RequestContext {
  /** Aborts when the caller cancels or time runs out. The server is told, but a reply that still comes is returned. */
  signal?: Signal;
  /** Set for a request that must not be cancelled at the server once it has been sent. */
  runsToItsEnd?: boolean;
  peer?: Peer;
  /** The task's user, for servers that are configured to be told. */
  userId?: string;
  /** Left out, the request is the connection's own, such as a handshake, and goes with the server's credentials. */
  credentials?: Credentials;
  /** The task, for Taskward's own tools. */
  task?: { id: string; type: string; userId: string; step: { intent?: string } };
  /** The same for every sending of one call. */
  idempotencyKey?: string;
  traceId?: string;
  traceparent?: string;
  /** The same for requests of one key and one user, and for no others. */
  owner?: string;
  /** Called when the server reports progress, which restarts the idle timeout. */
  onActivity?: () => void;
}

/** Whom a subscription is made for. It is empty if all users share the subscription. */
export type Subscriber = Pick<RequestContext, 'userId' | 'credentials'>;

/** A live link to one source of tools. Methods reject only with a `ServerFault`. */
export interface Connection {
  readonly listing: ServerListing;
  /** Whether an MCP server keeps a session for it. */
  readonly hasSession?: boolean;
  call(tool: string, args: JsonObject, context: RequestContext): Promise<ToolResult>;
  /** Any other MCP request, such as `resources/read`. Only MCP servers have it. */
  request?(method: string, params: JsonObject, context: RequestContext): Promise<JsonObject>;
  /** Starts passing on `notifications/resources/updated` for a URI, until the returned function is called. */
  watchResource?(uri: string, onUpdate: () => void, subscriber: Subscriber): Promise<() => void>;
  close(): Promise<void>;
}
