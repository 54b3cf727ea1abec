import type { FastifyError, FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import { maskRefusal } from '../../core/calls/masking/refusals.ts';
import { maskerFor } from '../../core/calls/masking/task-masker.ts';
import { stringifyJson } from '../../lib/json.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import { MAX_BODY_BYTES } from './body.ts';
import type { RequestMemory } from './request-memory.ts';

/**
 * Converts any thrown value into a masked refusal. The cause of an internal error is logged, and is not shown to the
 * caller.
 */
export function asRefusal(error: unknown, { log, config }: { config: LiveConfig; log: Logger }): Refusal {
  if (error instanceof Refusal) return maskRefusal(error, maskerFor(config.current));
  const { statusCode = 500, message } = error as FastifyError;
  if (statusCode === 413) return refuse('too_large', `The body is larger than ${MAX_BODY_BYTES / 2 ** 20} MiB.`);
  if (statusCode === 415)
    return refuse('unsupported_media_type', 'The body must be JSON.', {
      hint: 'Send "Content-Type: application/json".',
    });
  if (statusCode < 500) return refuse('invalid_request', maskerFor(config.current).mask(message));
  log.error({ err: error }, 'A request failed.');
  return refuse('internal_error', 'Taskward failed to handle this request. The cause is in its log.');
}

export function sendProblem(reply: FastifyReply, refusal: Refusal): FastifyReply {
  if (refusal.status === 401 && !reply.hasHeader('www-authenticate')) reply.header('www-authenticate', 'Bearer');
  if (refusal.details.retry_after !== undefined) reply.header('retry-after', refusal.details.retry_after);
  const json = stringifyJson(refusal.toProblem());
  // A request that is refused before its caller is known has no memory of its own.
  const memory = reply.request.memory as RequestMemory | undefined;
  return reply
    .code(refusal.status)
    .type('application/problem+json')
    .send(memory?.lastChunk(json) ?? json);
}
