import type { FastifyInstance } from 'fastify';
import { messageOf } from '../../lib/errors.ts';
import { parseInput, checkExact } from '../../lib/exact-numbers.ts';
import { MAX_DEPTH, nestsDeeperThan } from '../../lib/json.ts';
import { refuse } from '../../lib/refusal.ts';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Set on a route that reports for itself any number in its body that cannot be represented exactly. */
    checksNumbers?: true;
  }
}

export const MAX_BODY_BYTES = 32 * 2 ** 20;

/** Reads a request body, or one line of stdio, as JSON. */
export function decodeBody(bytes: Uint8Array, decoder = new TextDecoder('utf-8', { fatal: true })): unknown {
  let value: unknown;
  try {
    value = parseInput(decoder.decode(bytes));
  } catch (error) {
    if (!(error instanceof RangeError))
      throw refuse('invalid_request', `The body is not valid JSON in UTF-8: ${messageOf(error)}`);
  }
  if (value === undefined || nestsDeeperThan(MAX_DEPTH, value))
    throw refuse('invalid_request', `The body nests more than ${MAX_DEPTH} levels deep.`);
  return value;
}

export function acceptJson(app: FastifyInstance): void {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(
    ['application/json', 'application/merge-patch+json'],
    { parseAs: 'buffer' },
    (request, bytes: Buffer, done) => {
      let body: unknown;
      try {
        body = bytes.length === 0 ? undefined : decodeBody(bytes, decoder);
      } catch (error) {
        return done(error as Error);
      }
      const inexact = checkExact(body, 'invalid_request');
      done(inexact && !request.routeOptions.config.checksNumbers ? inexact : null, body);
    },
  );
}
