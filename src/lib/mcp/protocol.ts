import { outlineOf, survey } from '../json-text.ts';
import { stringifyMemoized } from '../json-memo.ts';
import { isObject, type JsonObject, parseJson, stringifyJson } from '../json.ts';
import { VERSION } from '../runtime.ts';

/**
 * The stateless revision, in which every request says who the client is. Revisions are dates, so they compare as text.
 */
export const STATELESS = '2026-07-28';
/** The revisions that begin with `initialize`, newest first. */
export const WITH_SESSIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'] as const;
export const REVISIONS: readonly string[] = [STATELESS, ...WITH_SESSIONS];

export const META = {
  revision: 'io.modelcontextprotocol/protocolVersion',
  capabilities: 'io.modelcontextprotocol/clientCapabilities',
  logLevel: 'io.modelcontextprotocol/logLevel',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  relatedTask: 'io.modelcontextprotocol/related-task',
  subscription: 'io.modelcontextprotocol/subscriptionId',
} as const;

const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';
/** How a client or a server declares MCP's tasks extension among its capabilities. */
export const TASKS_CAPABILITY = { extensions: { [TASKS_EXTENSION]: {} } };

export function declaresTasks(capabilities: unknown): boolean {
  return (
    isObject(capabilities) && isObject(capabilities.extensions) && isObject(capabilities.extensions[TASKS_EXTENSION])
  );
}

export const SERVER_INFO = { name: 'taskward', version: VERSION };

/** From the least severe to the most. */
export const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

export const CODE = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  /** In the range that MCP leaves to each implementation. */
  refused: -32000,
  resourceNotFound: -32002,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedRevision: -32022,
  linkToFollow: -32042,
} as const;

export type RequestId = string | number | bigint;

export interface RpcMessage {
  id?: RequestId;
  method?: string;
  params?: JsonObject;
  result?: unknown;
  error?: unknown;
}

/** The answer to one request, with the status that HTTP gives it. */
export interface RpcReply {
  json: string;
  status: number;
  /** The scope that the caller's token lacks, if that is why the request was refused. */
  requiredScope?: string;
}

/** A JSON-RPC error. `status` is what HTTP answers with, unless a stream has already begun. */
export class RpcError extends Error {
  readonly code: number;
  readonly data: unknown;
  readonly status: number;

  constructor(code: number, message: string, { data, status = 200 }: { data?: unknown; status?: number } = {}) {
    super(message);
    this.code = code;
    this.data = data;
    this.status = status;
  }
}

export function invalidParams(message: string): RpcError {
  return new RpcError(CODE.invalidParams, message);
}

export function unsupportedRevision(requested: string): RpcError {
  return new RpcError(CODE.unsupportedRevision, 'Unsupported protocol version.', {
    data: { supported: REVISIONS, requested },
    status: 400,
  });
}

export function isRequestId(id: unknown): id is RequestId {
  return typeof id === 'string' || typeof id === 'number' || typeof id === 'bigint';
}

/** The id of a value that may not be a valid message. */
export function idOf(value: unknown): RequestId | undefined {
  return isObject(value) && isRequestId(value.id) ? value.id : undefined;
}

/** A message that has too many values to parse, with its params or its result left empty. */
export function outlineOfMessage(text: string): RpcMessage | undefined {
  const outline = outlineOf(text);
  try {
    const message = survey(outline, 1000).values > 1000 ? undefined : parseJson(outline);
    return isMessage(message) ? message : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a value is a JSON-RPC request, notification or response. */
export function isMessage(value: unknown): value is RpcMessage {
  if (!isObject(value) || value.jsonrpc !== '2.0') return false;
  const { id, method, params } = value;
  if (method === undefined) return 'error' in value || ('result' in value && isRequestId(id));
  return typeof method === 'string' && (id === undefined || isRequestId(id)) && (params == null || isObject(params));
}

export function metaOf(params: JsonObject | undefined): JsonObject | undefined {
  return isObject(params?._meta) ? params._meta : undefined;
}

/** Holds members of a result that are already JSON text, such as a list of 2,000 tools. */
export const ENCODED = Symbol('encoded');

export type RpcResult = JsonObject & { [ENCODED]?: string };

export function encodeResult(id: RequestId, result: RpcResult): string {
  const [members, encoded] = [stringifyMemoized(result, 1), result[ENCODED]];
  const json = encoded === undefined ? members : `{${encoded}${members === '{}' ? '' : ','}${members.slice(1)}`;
  return `{"jsonrpc":"2.0","id":${stringifyJson(id)},"result":${json}}`;
}

export function encodeError(id: RequestId | undefined, { code, message, data }: RpcError): string {
  return stringifyJson({ jsonrpc: '2.0', id, error: { code, message, data } });
}

/** A notification, or with `id` a request. */
export function encodeCall(method: string, params?: JsonObject, id?: RequestId): string {
  return stringifyJson({ jsonrpc: '2.0', id, method, params });
}
