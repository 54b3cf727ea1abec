import { messageOf } from '../../../lib/errors.ts';
import type { RequestContext } from '../../../lib/mcp/connection.ts';
import { CODE, type RpcMessage } from '../../../lib/mcp/protocol.ts';

const QUESTIONS = new Set(['elicitation/create', 'sampling/createMessage', 'roots/list']);
const NAMES_NO_CALL =
  'This connection has served more than one person, and the request names no call, so nobody was asked. ' +
  'Ask on the stream of the call over HTTP, or with input_required on MCP 2026-07-28.';

export type Addressee = RequestContext | 'nobody' | 'ambiguous';

/** Whether a request is made for a caller, and not by the gateway for itself. */
const isCall = ({ onActivity }: RequestContext): boolean => onActivity !== undefined;

/**
 * Tracks whom one connection has served. A server may send a question or a log line about a call at any time, even
 * after it has answered that call. If the message names no call, its recipient is therefore known only while every call
 * ever sent was one person's.
 */
export class Audience {
  #owner: string | undefined;
  #isMixed = false;

  add(context: RequestContext): void {
    if (!isCall(context)) return;
    this.#owner ??= context.owner;
    if (!context.owner || context.owner !== this.#owner) this.#isMixed = true;
  }

  /** Who gets a message that names none of the `running` requests. */
  addresseeAmong(running: RequestContext[]): Addressee {
    return this.#isMixed ? 'ambiguous' : latestCall(running);
  }
}

/** The last of these requests for which a caller still waits. */
export function latestCall(contexts: RequestContext[]): Addressee {
  return contexts.findLast((context) => isCall(context) && !context.signal?.aborted) ?? 'nobody';
}

/** The response to a request that a server with sessions makes of its client. */
export async function answer(
  { method = '', params }: RpcMessage,
  caller: Addressee,
): Promise<Pick<RpcMessage, 'result' | 'error'>> {
  const error = (message: string, code: number = CODE.refused): RpcMessage => ({ error: { code, message } });
  if (method === 'ping') return { result: {} };
  if (!QUESTIONS.has(method)) return error('Method not found.', CODE.methodNotFound);
  const peer = typeof caller === 'object' ? caller.peer : undefined;
  if (method === 'roots/list' && !peer?.capabilities.roots) return { result: { roots: [] } };
  if (caller === 'ambiguous') return error(NAMES_NO_CALL);
  if (!peer) return error('There is no client to ask.');
  try {
    return { result: (await peer.ask({ only: { method, params } })).only };
  } catch (cause) {
    return error(messageOf(cause));
  }
}
