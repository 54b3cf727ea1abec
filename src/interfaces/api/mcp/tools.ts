import type { Gateway } from '../../../app/gateway.ts';
import { throwIf } from '../../../core/auth/conditions.ts';
import { taskIdFor } from '../../../core/auth/visibility.ts';
import { repeatToolAmong } from '../../../core/calls/repeat-tool.ts';
import { INTENT_TOOL } from '../../../core/tools/names.ts';
import { ToolSearch } from '../../../core/tools/search.ts';
import type { Tool } from '../../../core/tools/tool.ts';
import { intentRequest } from '../../../lib/contracts/tasks.ts';
import { checkExact } from '../../../lib/exact-numbers.ts';
import { type JsonObject, stringifyJson } from '../../../lib/json.ts';
import type { ToolDefinition, ToolResult } from '../../../lib/mcp/connection.ts';
import { mirroredArguments, checkMirroredHeaders } from '../../../lib/mcp/mirrored-headers.ts';
import { ENCODED, invalidParams, type RpcResult } from '../../../lib/mcp/protocol.ts';
import { Refusal, refuse } from '../../../lib/refusal.ts';
import { parseRequest } from '../../../lib/zod-parsing.ts';
import { intentResult, intentTool } from '../../../services/tasks/intent-tool.ts';
import { asRefusal } from '../problems.ts';
import { resultFor } from './content.ts';
import type { Exchange } from './exchange.ts';
import { idParam, objectParam, textParam } from './params.ts';
import type { ProxiedRequest } from './proxied-request.ts';
import type { ProxiedRequests } from './proxied-requests.ts';
import { CALL_TOOL, callInput, SEARCH_TOOL, searchModeTools, searchResult } from './search-mode.ts';
import { callResult, refusalResult } from './tool-results.ts';

const MAX_NAME_LENGTH = 256;

/** One `tools/call`, as its params have it. */
interface Wanted {
  name: string;
  args: JsonObject;
  callId: string | undefined;
  version: string | number | undefined;
}

/** `tools/list` and `tools/call`. */
export class ToolMethods {
  readonly #gateway: Gateway;
  readonly #errands: ProxiedRequests;
  readonly #search: ToolSearch;
  readonly #encoded = new WeakMap<ToolDefinition, string>();

  constructor(gateway: Gateway, errands: ProxiedRequests) {
    this.#gateway = gateway;
    this.#errands = errands;
    this.#search = new ToolSearch(gateway.catalogue);
  }

  async list({ link: { caller, stateId }, stateless }: Exchange): Promise<RpcResult> {
    const { tools, type } = await this.#gateway.calls.tools(caller, stateId);
    const listed = this.#areTooMany(tools)
      ? searchModeTools(tools).map(stringifyJson)
      : tools.map(({ definition }) => this.#encode(definition, stateless));
    const repeatTool = type && repeatToolAmong(tools);
    if (repeatTool) listed.push(stringifyJson(repeatTool));
    if (type && Object.keys(type.intents).length > 0) listed.unshift(stringifyJson(intentTool(caller, type)));
    return { [ENCODED]: `"tools":[${listed.join(',')}]` };
  }

  async call(exchange: Exchange): Promise<RpcResult> {
    const { link, stateless } = exchange;
    const wanted = wantedBy(exchange);
    const definition = stateless ? this.#gateway.catalogue.get(wanted.name)?.definition : undefined;
    const wrong =
      definition &&
      this.#encode(definition, true).includes('"x-mcp-header"') &&
      checkMirroredHeaders(link.headers, mirroredArguments(definition.inputSchema, wanted.args));
    // A caller who may not use the tool must not learn from this that it exists.
    if (wrong && (await this.#visible(exchange)).some(({ name }) => name === wanted.name)) throw wrong;
    return this.#errands.run(exchange, (errand) => this.#answer(exchange, errand, wanted));
  }

  async #answer(exchange: Exchange, errand: ProxiedRequest, wanted: Wanted): Promise<RpcResult> {
    let result: ToolResult;
    try {
      throwIf(checkExact(wanted.args, 'invalid_arguments'));
      const mayBeSearchMode = wanted.name === SEARCH_TOOL || wanted.name === CALL_TOOL;
      result = await (mayBeSearchMode
        ? this.#runInSearchMode(exchange, errand, wanted)
        : this.#run(exchange, errand, wanted));
    } catch (error) {
      if (!(error instanceof Refusal) || isForTheClient(error)) throw error;
      if (isUnknownTool(error)) throw unknownTool();
      const missing = errand.explain(error);
      if (missing) throw missing;
      result = refusalResult(asRefusal(error, this.#gateway), wanted.callId);
    }
    return resultFor(exchange.revision, result) as unknown as RpcResult;
  }

  async #run(
    { link: { caller, stateId } }: Exchange,
    peer: ProxiedRequest,
    { name, args, callId, version }: Wanted,
  ): Promise<ToolResult> {
    const { calls, catalogue, intents } = this.#gateway;
    if (name === INTENT_TOOL && taskIdFor(caller, stateId))
      return intentResult(
        await intents.declare(caller, parseRequest(intentRequest, { ...args, state_id: stateId }, 'input')),
      );
    const call = await calls.call(caller, {
      tool: name,
      args,
      stateId,
      callId,
      version,
      signal: peer.signal,
      peer,
      client: peer,
    });
    return callResult(call, () => catalogue.get(name, version));
  }

  /** The two tools go on working when a list has become short again, since a client may not have read it anew. */
  async #runInSearchMode(exchange: Exchange, errand: ProxiedRequest, wanted: Wanted): Promise<ToolResult> {
    const tools = await this.#visible(exchange);
    const isOff = this.#gateway.config.current.mcp.search_above === undefined;
    if (isOff || (!this.#areTooMany(tools) && tools.some(({ name }) => name === wanted.name)))
      return this.#run(exchange, errand, wanted);
    if (wanted.name === SEARCH_TOOL) return searchResult(this.#search, tools, wanted.args);
    const { name, arguments: args } = parseRequest(callInput, wanted.args, 'input');
    return this.#run(exchange, errand, { ...wanted, name, args }).catch((error: unknown) => {
      if (!isUnknownTool(error)) throw error;
      throw refuse('not_found', 'Unknown tool.', { hint: `Use a name from ${SEARCH_TOOL}.` });
    });
  }

  #areTooMany(tools: Tool[]): boolean {
    return tools.length > (this.#gateway.config.current.mcp.search_above ?? Infinity);
  }

  async #visible({ link }: Exchange): Promise<Tool[]> {
    return (await this.#gateway.calls.tools(link.caller, link.stateId)).tools;
  }

  #encode(definition: ToolDefinition, stateless: boolean): string {
    const { outputSchema } = definition;
    // Before 2026-07-28, a client rejects the whole list over one output schema that is not an object's.
    if (!stateless && outputSchema && outputSchema.type !== 'object')
      return stringifyJson({ ...definition, outputSchema: undefined });
    let json = this.#encoded.get(definition);
    if (json === undefined) this.#encoded.set(definition, (json = stringifyJson(definition)));
    return json;
  }
}

function wantedBy({ params, meta }: Exchange): Wanted {
  const name = textParam(params.name, 'name');
  if (name.length > MAX_NAME_LENGTH) throw unknownTool();
  const version = meta['taskward/version'] ?? meta.version;
  return {
    name,
    args: objectParam(params.arguments, 'arguments'),
    callId: idParam(meta['taskward/tool_call_id'] ?? meta.tool_call_id, '_meta.tool_call_id'),
    version: typeof version === 'number' ? version : idParam(version, '_meta.version'),
  };
}

/** A client or a proxy can act on these by their HTTP status. What may have run is for the model to read. */
function isForTheClient({ code, details: { outcome = 'not_sent' } }: Refusal): boolean {
  return code === 'unauthenticated' || (code === 'store_unavailable' && outcome === 'not_sent');
}

function isUnknownTool(error: unknown): boolean {
  return error instanceof Refusal && (error.code === 'tool_not_found' || error.code === 'tool_not_allowed');
}

/** The same for a tool that is hidden from the caller as for one that does not exist. */
function unknownTool(): Error {
  return invalidParams('Unknown tool. Use a name from tools/list.');
}
