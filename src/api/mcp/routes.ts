import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Gateway } from '../../gateway.ts';
import { Endpoint, type Reply } from './endpoint.ts';
import type { Link } from './exchange.ts';
import { idParam } from './params.ts';
import { isRequestId, type Message, REVISIONS, STATELESS, unsupportedRevision } from './protocol.ts';
import { Response } from './response.ts';

/** What a client that sends no `MCP-Protocol-Version` speaks. */
const UNNAMED_REVISION = '2025-03-26';

/** Serves MCP over Streamable HTTP. `app` must already check the origin, authenticate and parse JSON. */
export function addMcp(app: FastifyInstance, gateway: Gateway): void {
  const endpoint = new Endpoint(gateway);

  const linkOf = ({ caller, headers }: FastifyRequest, channel: Response): Link => {
    const revision = String(headers['mcp-protocol-version'] ?? UNNAMED_REVISION);
    if (!REVISIONS.includes(revision)) throw unsupportedRevision(revision);
    const id = revision === STATELESS ? undefined : headers['mcp-session-id'];
    const session = id === undefined ? undefined : endpoint.sessions.get(caller, String(id));
    return {
      caller,
      headers,
      stateId: idParam(headers['taskward-state'], 'Taskward-State'),
      session,
      revision,
      channel,
    };
  };

  const post = async (request: FastifyRequest, { raw }: FastifyReply): Promise<void> => {
    const response = new Response(raw, request.headers.accept);
    let reply: Reply | undefined;
    try {
      const link = linkOf(request, response);
      const { session } = link;
      raw.on('close', () => {
        if (!raw.writableEnded && link.exchange?.stateless) link.exchange.cancel();
      });
      reply = await endpoint.receive(request.body, link);
      if (link.session && link.session !== session) raw.setHeader('mcp-session-id', link.session.id);
    } catch (error) {
      const { id } = (request.body ?? {}) as Message;
      reply = endpoint.failure(isRequestId(id) ? id : undefined, error);
    }
    response.end(reply?.json, reply?.status);
  };

  app.post('/mcp', (request, reply) => void post(request, reply.hijack()));
  app.route({
    method: ['GET', 'DELETE'],
    url: '/mcp',
    handler: (_request, reply) => reply.code(405).header('allow', 'POST').send(),
  });
  app.addHook('preClose', (done) => (endpoint.close(), done()));
}
