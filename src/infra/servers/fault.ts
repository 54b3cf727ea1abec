import bytes from 'bytes';
import { MAX_RESULT_VALUES } from '../../lib/json.ts';
import type { ToolResult } from '../../lib/mcp/connection.ts';
import type { RefusalCode } from '../../lib/refusal.ts';

export interface FaultDetails {
  /** False only when the server provably did not act on the request. It decides whether a write may be sent again. */
  mayHaveRun: boolean;
  /** Whether the same request could succeed a moment later. */
  transient: boolean;
  /** How long the server asked to be left alone. */
  retryAfterMs?: number;
  /** The server's own JSON-RPC error, if it answered with one. */
  rpcError?: { code: number; message: string; data?: unknown };
  /** For `login_required`: the sign-in that did not do, by its time, which is 0 if there was none. */
  login?: { server: string; signedInAt: number };
  /** After a timeout or a cancellation: the result if it comes after all, or nothing once it no longer can. */
  late?: Promise<ToolResult | undefined>;
}

/** A request that brought no result. The message names the server, holds no secret, and is shown to the caller. */
export class ServerFault extends Error {
  readonly code: RefusalCode;
  readonly details: FaultDetails;

  constructor(code: RefusalCode, message: string, details: FaultDetails) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

export function tooLarge(server: string, maxBytes: number): ServerFault {
  const message = `${server} answered with more than ${bytes(maxBytes)}. Ask for less, or raise its max_response.`;
  return new ServerFault('invalid_output', message, { mayHaveRun: true, transient: false });
}

export function tooManyValues(server: string): ServerFault {
  const message = `${server} answered with more than ${MAX_RESULT_VALUES.toLocaleString('en')} values. Ask for less.`;
  return new ServerFault('invalid_output', message, { mayHaveRun: true, transient: false });
}

export function noSuchTool(server: string, tool: string): ServerFault {
  return notSent('server_failed', `${server} has no tool ${tool}.`);
}

/** The fault of a request that never left. With `retryAfterMs`, it is one that may pass. */
export function notSent(code: RefusalCode, message: string, retryAfterMs?: number): ServerFault {
  return new ServerFault(code, message, { mayHaveRun: false, transient: retryAfterMs !== undefined, retryAfterMs });
}
