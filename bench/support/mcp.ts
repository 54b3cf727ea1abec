import { expectStatus, type Send } from './load.ts';

export type Revision = '2026-07-28' | '2025-11-25';

/** Calls a tool, and gives its result. */
export type CallTool = (
  name: string,
  args: object,
) => Promise<{ structuredContent?: Record<string, unknown>; isError?: boolean }>;

const clientInfo = { name: 'bench', version: '1.0.0' };

/** A bare MCP client on one connection. It takes an answer as JSON or as an event stream. */
export async function connectMcp(send: Send, revision: Revision, token?: string): Promise<CallTool> {
  const headers: Record<string, string> = {
    accept: 'application/json, text/event-stream',
    ...(token && { authorization: `Bearer ${token}` }),
  };
  let _meta: object | undefined;
  if (revision === '2026-07-28') {
    _meta = {
      'io.modelcontextprotocol/protocolVersion': revision,
      'io.modelcontextprotocol/clientInfo': clientInfo,
      'io.modelcontextprotocol/clientCapabilities': {},
    };
  } else {
    const params = { protocolVersion: revision, capabilities: {}, clientInfo };
    const reply = await send({ path: '/mcp', headers, body: { jsonrpc: '2.0', id: 0, method: 'initialize', params } });
    expectStatus(reply, 200);
    if (reply.headers['mcp-session-id']) headers['mcp-session-id'] = String(reply.headers['mcp-session-id']);
    await send({ path: '/mcp', headers, body: { jsonrpc: '2.0', method: 'notifications/initialized' } });
  }
  headers['mcp-protocol-version'] = revision;

  let id = 0;
  return async (name, args) => {
    const body = { jsonrpc: '2.0', id: ++id, method: 'tools/call', params: { name, arguments: args, _meta } };
    const text = expectStatus(
      await send({
        path: '/mcp',
        headers: _meta ? { ...headers, 'mcp-method': 'tools/call', 'mcp-name': name } : headers,
        body,
      }),
      200,
    );
    const { result } = JSON.parse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1)) as {
      result?: Awaited<ReturnType<CallTool>>;
    };
    if (!result || result.isError) throw new Error(`${name} failed: ${text.slice(0, 500)}`);
    return result;
  };
}
