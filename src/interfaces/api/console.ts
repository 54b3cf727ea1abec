import type { FastifyInstance } from 'fastify';
import type { Gateway } from '../../app/gateway.ts';
import { signInContracts } from '../../lib/contracts/console.ts';
import type { ResponseOf } from '../../lib/contracts/routes.ts';
import { parseRequest } from '../../lib/zod-parsing.ts';
import { serveConsoleFiles } from '../../ops/console/files.ts';
import { requireAllowedOrigin } from './origin.ts';

/** Serves the console's pages and its sign-in route, which need no credential. */
export function addConsole(app: FastifyInstance, { config, signIn }: Gateway, loopbackOnly: boolean): void {
  const { body } = signInContracts['POST /console/sign-in'];
  serveConsoleFiles(app);
  app.post('/console/sign-in', { bodyLimit: 1024 }, (request, reply): Promise<ResponseOf<'POST /console/sign-in'>> => {
    requireAllowedOrigin(request.headers, config.current, loopbackOnly);
    reply.header('cache-control', 'no-store');
    return signIn.redeem(parseRequest(body, request.body ?? {}, 'body').code);
  });
}
