import { CODE, type Message } from '../../mcp/protocol.ts';
import { messageOf } from '../../errors.ts';
import type { RequestContext } from '../connection.ts';

const QUESTIONS = new Set(['elicitation/create', 'sampling/createMessage', 'roots/list']);

/**
 * Whom a server means by a question or a log line, given the requests that it may be about. On a shared channel it does
 * not say, so it reaches a client only while all the requests in hand, given up or not, are one person's.
 */
export function callerOf(contexts: RequestContext[]): RequestContext | 'nobody' | 'ambiguous' {
  const calls = contexts.filter(({ onActivity }) => onActivity);
  const [first] = calls;
  if (!first) return 'nobody';
  if (calls.some((call) => call !== first && (!call.owner || call.owner !== first.owner))) return 'ambiguous';
  return calls.findLast(({ aborted }) => !aborted) ?? 'nobody';
}

/** The response to a request that a server with sessions makes of its client. */
export async function answer(
  { method = '', params }: Message,
  caller: ReturnType<typeof callerOf>,
): Promise<Pick<Message, 'result' | 'error'>> {
  const error = (message: string, code: number = CODE.refused): Message => ({ error: { code, message } });
  if (method === 'ping') return { result: {} };
  if (!QUESTIONS.has(method)) return error('Method not found.', CODE.methodNotFound);
  const peer = typeof caller === 'object' ? caller.peer : undefined;
  if (method === 'roots/list' && !peer?.capabilities.roots) return { result: { roots: [] } };
  if (caller === 'ambiguous') return error('Several people’s calls are running, and this request names none of them.');
  if (!peer) return error('There is no client to ask.');
  try {
    return { result: (await peer.ask({ only: { method, params } })).only };
  } catch (cause) {
    return error(messageOf(cause));
  }
}
