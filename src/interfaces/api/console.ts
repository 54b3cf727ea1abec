import type { FastifyInstance } from 'fastify';
import type { Gateway } from '../../app/gateway.ts';
import { signInContracts } from '../../lib/contracts/console.ts';
import type { ResponseOf } from '../../lib/contracts/routes.ts';
import { parseRequest } from '../../lib/zod-parsing.ts';
import { addPages } from '../../ops/console/pages.ts';
import { checkOrigin } from './origin.ts';

/** What a browser needs before it has a credential. */
export function addConsole(app: FastifyInstance, { config, signIn }: Gateway, loopbackOnly: boolean): void {
  const { body } = signInContracts['POST /console/sign-in'];
  addPages(app);
  app.post('/console/sign-in', { bodyLimit: 1024 }, (request, reply): Promise<ResponseOf<'POST /console/sign-in'>> => {
    checkOrigin(request.headers, config.current, loopbackOnly);
    reply.header('cache-control', 'no-store');
    return signIn.redeem(parseRequest(body, request.body ?? {}, 'body').code);
  });
}
