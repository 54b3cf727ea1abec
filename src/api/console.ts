import type { FastifyInstance } from 'fastify';
import { addPages } from '../console/pages.ts';
import { signInContracts } from '../contracts/console.ts';
import type { ResponseOf } from '../contracts/routes.ts';
import type { Gateway } from '../gateway.ts';
import { parse } from '../issues.ts';
import { checkOrigin } from './origin.ts';

/** What a browser needs before it has a credential. */
export function addConsole(app: FastifyInstance, { config, signIn }: Gateway, loopbackOnly: boolean): void {
  const { body } = signInContracts['POST /console/sign-in'];
  addPages(app);
  app.post('/console/sign-in', { bodyLimit: 1024 }, (request, reply): Promise<ResponseOf<'POST /console/sign-in'>> => {
    checkOrigin(request.headers, config.current, loopbackOnly);
    reply.header('cache-control', 'no-store');
    return signIn.redeem(parse(body, request.body ?? {}, 'body').code);
  });
}
