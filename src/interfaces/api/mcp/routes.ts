import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Gateway } from '../../../app/gateway.ts';
import { CODE, RpcError } from '../../../lib/mcp/protocol.ts';
import { Refusal } from '../../../lib/refusal.ts';
import { McpEndpoint } from './endpoint.ts';
import { HttpTransport } from './http.ts';

/** Serves MCP. `app` must already check the origin, authenticate and parse JSON. */
export function addMcp(app: FastifyInstance, gateway: Gateway): void {
  const endpoint = new McpEndpoint(gateway);
  const http = new HttpTransport(endpoint, gateway.config);
  const options = {
    exposeHeadRoute: false,
    config: { handlerChecksNumbers: true as const },
    errorHandler: (error: Error, _request: FastifyRequest, reply: FastifyReply): void => {
      if (!(error instanceof Refusal && error.code === 'invalid_request')) throw error;
      const { json } = endpoint.failure(undefined, new RpcError(CODE.parse, error.message));
      void reply.code(400).type('application/json').send(json);
    },
  };

  app.post('/mcp', options, http.handler(http.post));
  app.get('/mcp', options, http.handler(http.get));
  app.delete('/mcp', options, http.handler(http.delete));
  // Some clients choose the HTTP+SSE transport when the URL ends in `/sse`.
  app.get('/sse', options, http.handler(http.openSse));
  app.post('/mcp/messages', options, http.handler(http.postToSse));
  app.addHook('preClose', (done) => {
    endpoint.close();
    http.close();
    done();
  });
}
