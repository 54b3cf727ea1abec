import type { FaultDetails } from '../../infra/servers/fault.ts';
import type { SendContext } from '../../infra/servers/request-gate.ts';
import type { Server } from '../../infra/servers/server.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { ToolResult } from '../../lib/mcp/connection.ts';
import type { CallEnd } from '../state/events.ts';
import type { Tool } from '../tools/tool.ts';

/** One thing to ask of a server. */
export interface UpstreamOperation<Result extends object> {
  server: Server;
  /** Set for a tool call. Any other operation is a read. */
  tool?: Tool;
  /** The member of the result that must be a list, such as the `contents` of a resource. */
  listMember?: string;
  send(context: SendContext): Promise<Result>;
}

export interface UpstreamOutcome<Result extends object = ToolResult> extends Omit<CallEnd, 'result'> {
  result?: Result;
  /** The server's own JSON-RPC error, if it failed with one. */
  rpcError?: FaultDetails['rpcError'];
  /** How a write of unknown outcome really ended, should its result still come. */
  late?: Promise<UpstreamOutcome<Result> | undefined>;
}

export function toolCall(tool: Tool, args: JsonObject): UpstreamOperation<ToolResult> {
  return { server: tool.server, tool, send: (context) => tool.invoke(args, context) };
}

/** Any other MCP request, such as `resources/read`. */
export function mcpRequest(
  server: Server,
  method: string,
  params: JsonObject,
  listMember?: string,
): UpstreamOperation<JsonObject> {
  return { server, listMember, send: (context) => server.request(method, params, context) };
}
