import type { onRequestHookHandler } from 'fastify';
import type { Journals } from '../../core/journal/journals.ts';
import { type MemoryAccount, overloaded } from '../../lib/memory-account.ts';
import { costOfMessage } from '../../lib/memory-size.ts';
import { MAX_BODY_BYTES } from './body.ts';
import type { Connections } from './connections.ts';
import { RequestMemory } from './request-memory.ts';

export const CAPACITY = { connections: 10_000, appends: 4096 };

/** A hook that sets `request.memory`, or refuses a request before its body is read if the process is at a limit. */
export function shedLoad(
  { journals, account }: { journals: Journals; account: MemoryAccount },
  connections: Connections,
  limits = CAPACITY,
): onRequestHookHandler {
  return (request, reply, next) => {
    if (connections.count > limits.connections) {
      reply.header('connection', 'close');
      return next(overloaded(`it has more than ${limits.connections} connections`));
    }
    if (journals.backlog >= limits.appends) return next(overloaded('the store is not keeping up'));
    request.memory = new RequestMemory(account, request.caller, reply.raw);
    const bytes = Number(request.headers['content-length'] ?? 0);
    if (bytes <= MAX_BODY_BYTES) request.memory.reserveBody(costOfMessage(bytes));
    next();
  };
}
