import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { addPages } from '../console/pages.ts';
import type { Gateway } from '../gateway.ts';
import { parse } from '../issues.ts';
import { identifier } from '../tasks/requests.ts';
import { checkOrigin } from './origin.ts';

const signInRequest = z.strictObject({ code: identifier });

/** What a browser needs before it has a credential. */
export function addConsole(app: FastifyInstance, { config, signIn }: Gateway, loopbackOnly: boolean): void {
  addPages(app);
  app.post('/console/sign-in', { bodyLimit: 1024 }, (request, reply) => {
    checkOrigin(request.headers, config.current, loopbackOnly);
    reply.header('cache-control', 'no-store');
    return signIn.redeem(parse(signInRequest, request.body ?? {}, 'body').code);
  });
}
