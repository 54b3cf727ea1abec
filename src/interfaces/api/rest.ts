import type { ServerResponse } from 'node:http';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Gateway } from '../../app/gateway.ts';
import { identifier } from '../../lib/contracts/common.ts';
import { type CONTRACTS, type Route, ROUTES } from '../../lib/contracts/routes.ts';
import { stringifyMemoized } from '../../lib/json-memo.ts';
import type { JsonObject } from '../../lib/json.ts';
import { outOfMemory } from '../../lib/memory-account.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import { parseRequest } from '../../lib/zod-parsing.ts';
import { EventStream, disconnectSignalOf } from './event-stream.ts';
import { describeRoutes } from './openapi.ts';
import { WithStatus, type Handlers, type HandlerContext } from './route.ts';
import { approvalHandlers } from './routes/approvals.ts';
import { auditHandlers } from './routes/audit.ts';
import { callHandlers } from './routes/calls.ts';
import { consoleHandlers } from './routes/console.ts';
import { extractHandlers } from './routes/extract.ts';
import { knowledgeHandlers } from './routes/knowledge.ts';
import { limitHandlers } from './routes/limits.ts';
import { loginHandlers } from './routes/logins.ts';
import { reviewHandlers } from './routes/reviews.ts';
import { ruleHandlers } from './routes/rules.ts';
import { runHandlers } from './routes/runs.ts';
import { taskHandlers } from './routes/tasks.ts';
import { toolHandlers } from './routes/tools.ts';
import { userHandlers } from './routes/users.ts';

const HANDLERS: Handlers<typeof CONTRACTS> = {
  ...taskHandlers,
  ...callHandlers,
  ...toolHandlers,
  ...extractHandlers,
  ...knowledgeHandlers,
  ...runHandlers,
  ...approvalHandlers,
  ...reviewHandlers,
  ...ruleHandlers,
  ...limitHandlers,
  ...auditHandlers,
  ...userHandlers,
  ...loginHandlers,
  ...consoleHandlers,
  'GET /openapi.json': () => describeRoutes(ROUTES),
};

/** A handler with its types erased. The cast is safe because each request is parsed by the handler's own contract. */
type AnyHandler = (request: HandlerContext & Record<'id' | 'query' | 'headers' | 'body', unknown>) => unknown;

function noRoomForAnswer({ method }: Route): Refusal {
  if (method === 'GET') return outOfMemory();
  return refuse('overloaded', 'This request was carried out, but Taskward has no memory to spare for its answer.', {
    hint: 'Read the answers that you have left unread, and then look up what came of it.',
    retry_after: 1,
    outcome: 'done',
  });
}

function addRoute(app: FastifyInstance, gateway: Gateway, route: Route, streams: Set<ServerResponse>): void {
  const handle = HANDLERS[route.key] as AnyHandler;
  const headerSchemas = Object.entries(route.headers ?? {});
  const [defaultStatus = 200] = Object.keys(route.statuses ?? {}).map(Number);
  const serve = async (request: FastifyRequest<{ Params: { id?: string } }>, reply: FastifyReply): Promise<void> => {
    const { caller, params, memory } = request;
    const id = params.id === undefined ? undefined : parseRequest(identifier, params.id, 'path');
    const query = route.query && parseRequest(route.query, request.query, 'query');
    const body = route.body && parseRequest(route.body, request.body ?? {}, 'body');
    const headers: JsonObject = {};
    for (const [name, schema] of headerSchemas)
      headers[name] = parseRequest(schema, request.headers[name.toLowerCase()], name);
    const disconnectSignal = (): AbortSignal => disconnectSignalOf(reply.raw);
    let hasRoom = false;
    const client = {
      hasHungUp: () => reply.raw.destroyed,
      reserveAnswer: (answer: unknown) => (hasRoom = memory.reserveAnswer(answer)),
      answerTurn: () => memory.answerTurn(),
    };

    const answer = await handle({ gateway, caller, id, query, headers, body, disconnectSignal, client });
    if (answer instanceof EventStream) {
      streams.add(reply.hijack().raw);
      return answer.writeTo(reply.raw, memory, gateway).finally(() => streams.delete(reply.raw));
    }
    const sent =
      answer instanceof WithStatus ? (answer as WithStatus<number, unknown>) : new WithStatus(defaultStatus, answer);
    if (!hasRoom && !memory.reserveAnswer(sent.body)) throw noRoomForAnswer(route);
    const turn = memory.answerTurn();
    if (turn) await turn;
    void reply
      .code(sent.status)
      .type('application/json; charset=utf-8')
      .header('cache-control', 'no-store')
      .send(memory.isClosed ? '' : memory.lastChunk(stringifyMemoized(sent.body, 1)));
  };
  app.route<{ Params: { id?: string } }>({
    method: route.method,
    url: route.path.replace('{id}', ':id'),
    handler: (request, reply) => {
      const { memory } = request;
      memory.retain();
      serve(request, reply).then(memory.release, (error: unknown) => {
        void reply.send(error instanceof Error ? error : new Error(String(error)));
        memory.release();
      });
    },
  });
}

/** Serves each contract with its handler. `app` must already authenticate. Open event streams are kept in `streams`. */
export function addRest(app: FastifyInstance, gateway: Gateway, streams: Set<ServerResponse>): void {
  for (const route of ROUTES) addRoute(app, gateway, route, streams);
}
