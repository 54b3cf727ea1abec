import type { Logger } from 'pino';
import { messageOf } from '../../../lib/errors.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import type { ServerListing, ToolDefinition } from '../../../lib/mcp/connection.ts';
import { CODE } from '../../../lib/mcp/protocol.ts';
import { ServerFault } from '../fault.ts';
import type { Handshake } from './handshake.ts';

const MAX_PAGES = 1000;

type SendRequest = (method: string, params: JsonObject) => Promise<JsonObject>;

async function listAll(request: SendRequest, method: string, member: string): Promise<JsonObject[]> {
  const pages: unknown[] = [];
  let cursor: unknown;
  do {
    if (pages.length === MAX_PAGES) throw new Error(`Its answer to ${method} has more than ${MAX_PAGES} pages.`);
    const page = await request(method, cursor ? { cursor } : {}).catch((error: unknown): JsonObject => {
      if (error instanceof ServerFault && error.details.rpcError?.code === CODE.methodNotFound) return {};
      throw error;
    });
    pages.push(page[member]);
    cursor = page.nextCursor;
  } while (cursor);
  return pages.flat().filter(isObject);
}

/** Everything that a server lists. Its tools are worth having even if it cannot list the rest. */
export async function readListing(
  request: SendRequest,
  { capabilities }: Handshake,
  log: Logger,
): Promise<ServerListing> {
  const extra = async (capability: string, method: string, member: string): Promise<JsonObject[] | undefined> =>
    capabilities[capability] &&
    listAll(request, method, member).catch((error: unknown) => {
      log.warn(`${method} failed, so those are left out. ${messageOf(error)}`);
      return [];
    });
  const hasNoTools = !capabilities.tools && (capabilities.prompts ?? capabilities.resources);
  const [tools, prompts, resources, resourceTemplates] = await Promise.all([
    hasNoTools ? [] : listAll(request, 'tools/list', 'tools'),
    extra('prompts', 'prompts/list', 'prompts'),
    extra('resources', 'resources/list', 'resources'),
    extra('resources', 'resources/templates/list', 'resourceTemplates'),
  ]);
  return { tools: tools as ToolDefinition[], prompts, resources, resourceTemplates };
}
