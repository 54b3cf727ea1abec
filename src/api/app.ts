import type { ServerResponse } from 'node:http';
import { type FastifyInstance, fastify } from 'fastify';
import type { Caller } from '../access/caller.ts';
import type { Gateway } from '../gateway.ts';
import { parse } from '../issues.ts';
import { stringifyJson } from '../json.ts';
import { refuse } from '../refusal.ts';
import { identifier } from '../tasks/requests.ts';
import { addResourceMetadata, admission } from './admission.ts';
import { acceptJson, MAX_BODY_BYTES } from './body.ts';
import { shedLoad } from './capacity.ts';
import { Connections } from './connections.ts';
import { addConsole } from './console.ts';
import { EventStream, hangUpOf } from './event-stream.ts';
import { addMcp } from './mcp/routes.ts';
import { describeRoutes } from './openapi.ts';
import { checkOrigin } from './origin.ts';
import { addProbes } from './probes.ts';
import { asRefusal, sendProblem } from './problems.ts';
import { Answer, type Route } from './route.ts';
import { approvalRoutes } from './routes/approvals.ts';
import { auditRoutes } from './routes/audit.ts';
import { callRoutes } from './routes/calls.ts';
import { consoleRoutes } from './routes/console.ts';
import { knowledgeRoutes } from './routes/knowledge.ts';
import { ruleRoutes } from './routes/rules.ts';
import { extractRoutes } from './routes/extract.ts';
import { runRoutes } from './routes/runs.ts';
import { taskRoutes } from './routes/tasks.ts';
import { toolRoutes } from './routes/tools.ts';
import { userRoutes } from './routes/users.ts';

declare module 'fastify' {
  interface FastifyInstance {
    connections: Connections;
  }
  interface FastifyRequest {
    /** Set on every route but the probes, before the body is read. */
    caller: Caller;
  }
}

export const ROUTES: Route[] = [
  ...taskRoutes,
  ...callRoutes,
  ...toolRoutes,
  ...extractRoutes,
  ...knowledgeRoutes,
  ...runRoutes,
  ...approvalRoutes,
  ...ruleRoutes,
  ...auditRoutes,
  ...userRoutes,
  ...consoleRoutes,
  {
    method: 'GET',
    path: '/openapi.json',
    summary: 'Describe this interface',
    handle: () => Promise.resolve(describeRoutes(ROUTES)),
  },
];

function addRoute(app: FastifyInstance, gateway: Gateway, route: Route, streams: Set<ServerResponse>): void {
  app.route<{ Params: { id?: string } }>({
    method: route.method,
    url: route.path,
    handler: async (request, reply) => {
      const { caller, params, headers } = request;
      const id = params.id === undefined ? '' : parse(identifier, params.id, 'path');
      const query = route.query && parse(route.query, request.query, 'query');
      const body = route.body && parse(route.body, request.body ?? {}, 'body');
      const hangUp = (): AbortSignal => hangUpOf(reply.raw);
      const client = { hasHungUp: () => reply.raw.destroyed };
      const answer = await route.handle({ gateway, caller, id, body, query, headers, hangUp, client });
      if (answer instanceof EventStream) {
        streams.add(reply.hijack().raw);
        return answer.writeTo(reply.raw, gateway).finally(() => streams.delete(reply.raw));
      }
      const { status = 200, body: json } = answer instanceof Answer ? answer : { status: route.status, body: answer };
      return reply
        .code(status)
        .type('application/json; charset=utf-8')
        .header('cache-control', 'no-store')
        .send(stringifyJson(json));
    },
  });
}

/** The HTTP interface. `loopbackOnly` says whether it will listen on loopback alone. A runner has `probesOnly`. */
export function createApp(gateway: Gateway, loopbackOnly: boolean, probesOnly = false): FastifyInstance {
  const app = fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 120_000,
    routerOptions: { maxParamLength: 4096 },
    frameworkErrors: (error, _request, reply) => void sendProblem(reply, asRefusal(error, gateway)),
  });
  acceptJson(app);
  app.setErrorHandler((error, _request, reply) => sendProblem(reply, asRefusal(error, gateway)));
  app.decorate('connections', new Connections(app.server));
  app.decorateRequest('caller');
  addProbes(app, gateway);
  if (probesOnly) {
    const hint = 'Send requests to a replica that was started without `--only runner`.';
    return app.setNotFoundHandler((_request, reply) =>
      sendProblem(reply, refuse('not_found', 'A runner serves only /healthz, /livez and /metrics.', { hint })),
    );
  }
  addResourceMetadata(app, gateway);
  addConsole(app, gateway, loopbackOnly);

  // A client that follows a run comes back to another replica, so closing need not wait for the run.
  const streams = new Set<ServerResponse>();
  app.addHook('preClose', (done) => done(void streams.forEach((stream) => stream.end())));

  app.register((guarded, _options, done) => {
    guarded.addHook('onRequest', (request, _reply, next) => {
      checkOrigin(request.headers, gateway.config.current, loopbackOnly);
      next();
    });
    guarded.addHook('onRequest', admission(gateway, gateway.tracer));
    guarded.addHook('onRequest', shedLoad(gateway, app.connections));
    for (const route of ROUTES) addRoute(guarded, gateway, route, streams);
    addMcp(guarded, gateway);
    guarded.setNotFoundHandler(({ method, url }, reply) =>
      sendProblem(reply, refuse('not_found', `There is no route ${method} ${url.split('?')[0]}.`)),
    );
    done();
  });
  return app;
}
