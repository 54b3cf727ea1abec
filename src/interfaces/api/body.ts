import { Transform } from 'node:stream';
import type { FastifyInstance, FastifyRequest, preParsingHookHandler } from 'fastify';
import { messageOf } from '../../lib/errors.ts';
import { parseInput, checkExact } from '../../lib/exact-numbers.ts';
import { survey } from '../../lib/json-text.ts';
import { MAX_DEPTH, MAX_INPUT_VALUES, nestsDeeperThan } from '../../lib/json.ts';
import { costOfMessage } from '../../lib/memory-size.ts';
import { refuse } from '../../lib/refusal.ts';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Set on a route that reports for itself any number in its body that cannot be represented exactly. */
    handlerChecksNumbers?: true;
  }
}

export const MAX_BODY_BYTES = 32 * 2 ** 20;

export const TOO_MANY_VALUES = `A message may have at most ${MAX_INPUT_VALUES.toLocaleString('en')} values.`;

const decoder = new TextDecoder('utf-8', { fatal: true });

function readJson<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw refuse('invalid_request', `The body is not valid JSON in UTF-8: ${messageOf(error)}`);
  }
}

/** Counts a body's values and makes room for them, and only then parses it. */
function parseBody({ memory, routeOptions }: FastifyRequest, bytes: Buffer): unknown {
  if (bytes.length === 0) return undefined;
  const text = readJson(() => decoder.decode(bytes)) ?? '';
  const found = survey(text, MAX_INPUT_VALUES);
  if (found.values > MAX_INPUT_VALUES)
    throw refuse('too_large', TOO_MANY_VALUES, { hint: 'Send the data in several requests, or as one string.' });
  memory.reserveBody(costOfMessage(bytes.length, found.values));
  const body = readJson(() => parseInput(text, found));
  if (body === undefined || nestsDeeperThan(MAX_DEPTH, body))
    throw refuse('invalid_request', `The body nests more than ${MAX_DEPTH} levels deep.`);
  const inexact = checkExact(body, 'invalid_request');
  if (inexact && !routeOptions.config.handlerChecksNumbers) throw inexact;
  return body;
}

/** Handling a large body takes as long as parsing it, so each has a turn of its own. */
async function parseInTurn(request: FastifyRequest, bytes: Buffer): Promise<unknown> {
  await request.memory.turn();
  const body = parseBody(request, bytes);
  await request.memory.turn();
  return body;
}

/** A hook that makes room for a body as it arrives, if its size was not declared. */
export const countChunkedBody: preParsingHookHandler = ({ headers, memory }, _reply, payload, next) => {
  if (headers['transfer-encoding'] === undefined) return next();
  let bytes = 0;
  const counted = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      try {
        memory.reserveBody(costOfMessage((bytes += chunk.length)));
      } catch (error) {
        return done(error as Error);
      }
      done(null, chunk);
    },
  });
  // Once Fastify has refused the body it stops listening, and the rest of it is discarded.
  counted.on('error', () => payload.resume());
  payload.on('error', (error) => counted.destroy(error));
  next(null, payload.pipe(counted));
};

/** `app` must already set `request.memory`. */
export function acceptJson(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(
    ['application/json', 'application/merge-patch+json'],
    { parseAs: 'buffer' },
    (request, bytes: Buffer, done) => {
      const { memory } = request;
      if (memory.hasLargeBody) {
        memory.retain();
        return void parseInTurn(request, bytes)
          .then((body) => done(null, body), done)
          .finally(memory.release);
      }
      let body: unknown;
      try {
        body = parseBody(request, bytes);
      } catch (error) {
        return done(error as Error);
      }
      done(null, body);
    },
  );
}
