import type { ServerResponse } from 'node:http';
import type { onRequestHookHandler } from 'fastify';
import type { Journals } from '../../core/journal/journals.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import { MAX_BODY_BYTES } from './body.ts';
import type { Connections } from './connections.ts';

export const CAPACITY = { connections: 10_000, appends: 4096, bodyBytes: 256 * 2 ** 20 };

/** Smaller bodies are bounded well enough by the number of connections. */
const COUNTED_BYTES = 16 * 2 ** 10;
/** The size assumed for a chunked body, which has no `Content-Length`. */
const UNKNOWN_BYTES = 2 ** 18;

function overloaded(cause: string): Refusal {
  return refuse('overloaded', `Taskward is overloaded: ${cause}.`, {
    hint: 'Nothing was done for this request. Try it again shortly.',
    retry_after: 1,
  });
}

/** A hook that refuses a request before its body is read, while the process is at one of its limits. */
export function shedLoad(
  { journals }: { journals: Journals },
  connections: Connections,
  limits = CAPACITY,
): onRequestHookHandler {
  let bodyBytes = 0;
  const reserve = (bytes: number, response: ServerResponse): void => {
    bodyBytes += bytes;
    response.once('close', () => (bodyBytes -= bytes));
  };
  return ({ headers }, reply, next) => {
    if (connections.count > limits.connections) {
      reply.header('connection', 'close');
      return next(overloaded(`it has more than ${limits.connections} connections`));
    }
    if (journals.backlog >= limits.appends) return next(overloaded('the store is not keeping up'));
    const bytes = Number(headers['content-length'] ?? (headers['transfer-encoding'] ? UNKNOWN_BYTES : 0));
    if (bytes > COUNTED_BYTES && bytes <= MAX_BODY_BYTES) {
      if (bodyBytes + bytes > limits.bodyBytes) return next(overloaded('it has too many large requests in hand'));
      reserve(bytes, reply.raw);
    }
    next();
  };
}
