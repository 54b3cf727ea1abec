import type { Gateway } from '../../../app/gateway.ts';
import { PossibleHolds } from '../../../core/approvals/holds.ts';
import { throwIf } from '../../../core/auth/conditions.ts';
import { taskIdFor } from '../../../core/auth/visibility.ts';
import { repeatToolAmong } from '../../../core/calls/repeat-tool.ts';
import type { CallResult } from '../../../core/calls/types.ts';
import { CORRECT_TOOL, INTENT_TOOL, isReserved, WAIT_TOOL } from '../../../core/tools/names.ts';
import { CALL_TOOL, callInput, SEARCH_TOOL, searchModeTools, searchResult } from '../../../core/tools/search-mode.ts';
import { ToolSearch } from '../../../core/tools/search.ts';
import type { Tool } from '../../../core/tools/tool.ts';
import { intentRequest } from '../../../lib/contracts/tasks.ts';
import { checkExact } from '../../../lib/exact-numbers.ts';
import { type JsonObject, stringifyJson } from '../../../lib/json.ts';
import { declaresApps } from '../../../lib/mcp/apps.ts';
import type { ToolDefinition, ToolResult } from '../../../lib/mcp/connection.ts';
import { mirroredArguments, checkMirroredHeaders } from '../../../lib/mcp/mirrored-headers.ts';
import { ENCODED, invalidParams, type RpcResult } from '../../../lib/mcp/protocol.ts';
import { Refusal, refuse } from '../../../lib/refusal.ts';
import { parseRequest } from '../../../lib/zod-parsing.ts';
import { correctTool } from '../../../services/tasks/corrections.ts';
import { intentResult, intentTool } from '../../../services/tasks/intent-tool.ts';
import { asRefusal } from '../problems.ts';
import { exposedNameFor, isForModels, listWithApps } from './apps.ts';
import type { ClientRequest } from './client-request.ts';
import { askToConfirm } from './confirmation.ts';
import { resultFor } from './content.ts';
import { namedUserOf } from './conversation.ts';
import { askToSignIn } from './login.ts';
import { idParam, objectParam, textParam } from './params.ts';
import { listedDefinition, pendingResult } from './pending.ts';
import type { ProxiedRequest } from './proxied-request.ts';
import type { ProxiedRequests } from './proxied-requests.ts';
import { PATIENCE, waitForServers } from './startup.ts';
import type { TaskHandle, TasksExtension } from './tasks-extension.ts';
import { callResult, dropsTextBesideStructure, refusalResult } from './tool-results.ts';

const MAX_NAME_LENGTH = 256;

/** The parsed params of one `tools/call`. */
interface CallParams {
  name: string;
  args: JsonObject;
  callId: string | undefined;
  version: string | number | undefined;
}

/** Handles `tools/list` and `tools/call`. */
export class ToolMethods {
  readonly #gateway: Gateway;
  readonly #proxiedRequests: ProxiedRequests;
  readonly #tasks: TasksExtension;
  readonly #search: ToolSearch;
  readonly #encoded = new WeakMap<ToolDefinition, string>();

  constructor(gateway: Gateway, proxiedRequests: ProxiedRequests, tasks: TasksExtension) {
    this.#gateway = gateway;
    this.#proxiedRequests = proxiedRequests;
    this.#tasks = tasks;
    this.#search = new ToolSearch(gateway.catalogue);
  }

  async list({ transport, stateless, capabilities }: ClientRequest): Promise<RpcResult> {
    const { caller, stateId } = transport;
    const { tools: all, type } = await this.#gateway.calls.tools(caller, stateId, namedUserOf(transport));
    const tools = all.filter(isForModels);
    const holds = new PossibleHolds(this.#gateway, type);
    const definitionOf = (tool: Tool): ToolDefinition => listedDefinition(tool, holds);
    const definitions = (): ToolDefinition[] =>
      declaresApps(capabilities) ? listWithApps(all, definitionOf) : tools.map(definitionOf);
    const listed = this.#needsSearchMode(tools)
      ? searchModeTools(tools).map(stringifyJson)
      : definitions().map((definition) => this.#encode(definition, stateless));
    const repeatTool = type && repeatToolAmong(tools);
    if (repeatTool) listed.push(stringifyJson(repeatTool));
    const correct = type && correctTool(type);
    if (correct) listed.push(stringifyJson(correct));
    const waitTool = holds.waitToolAmong(tools);
    if (waitTool) listed.push(stringifyJson(waitTool));
    if (type && Object.keys(type.intents).length > 0) listed.unshift(stringifyJson(intentTool(caller, type)));
    return { [ENCODED]: `"tools":[${listed.join(',')}]` };
  }

  async call(request: ClientRequest): Promise<RpcResult> {
    const callParams = parseCallParams(request);
    if (!this.#gateway.catalogue.get(callParams.name))
      callParams.name = await this.#unlistedName(request, callParams.name);
    const headerError = this.#checkArgumentHeaders(request, callParams);
    // A caller who may not use the tool must not learn from this that it exists.
    if (headerError && (await this.#visibleTools(request)).some(({ name }) => name === callParams.name))
      throw headerError;
    return this.#proxiedRequests.run(request, (proxied) => this.#callAndRender(request, proxied, callParams));
  }

  /** A name that no tool has may be that of a server that is still starting, or an app's name for a tool. */
  async #unlistedName({ transport, capabilities }: ClientRequest, name: string): Promise<string> {
    if (isReserved(name)) return name;
    await waitForServers(this.#gateway, PATIENCE.unrecorded);
    if (!declaresApps(capabilities)) return name;
    const { tools } = await this.#gateway.calls.tools(transport.caller, transport.stateId, namedUserOf(transport));
    return exposedNameFor(name, tools);
  }

  /** Returns an error if a stateless request lacks the headers in which its tool wants arguments mirrored. */
  #checkArgumentHeaders({ transport, stateless }: ClientRequest, { name, args }: CallParams): Error | undefined {
    const definition = stateless ? this.#gateway.catalogue.get(name)?.definition : undefined;
    if (!definition || !this.#encode(definition, true).includes('"x-mcp-header"')) return undefined;
    return checkMirroredHeaders(transport.headers, mirroredArguments(definition.inputSchema, args));
  }

  async #callAndRender(request: ClientRequest, proxied: ProxiedRequest, callParams: CallParams): Promise<RpcResult> {
    let result: ToolResult | TaskHandle;
    try {
      throwIf(checkExact(callParams.args, 'invalid_arguments'));
      const mayBeSearchMode = callParams.name === SEARCH_TOOL || callParams.name === CALL_TOOL;
      result = await (mayBeSearchMode
        ? this.#runInSearchMode(request, proxied, callParams)
        : this.#run(request, proxied, callParams));
    } catch (error) {
      if (!(error instanceof Refusal) || isHttpError(error)) throw error;
      if (isUnknownTool(error)) throw unknownTool();
      const capabilityError = proxied.missingCapabilityError(error);
      if (capabilityError) throw capabilityError;
      result = refusalResult(asRefusal(error, this.#gateway), callParams.callId);
    }
    return 'taskId' in result ? result : (resultFor(request.revision, result) as unknown as RpcResult);
  }

  async #run(
    request: ClientRequest,
    proxied: ProxiedRequest,
    { name, args, callId, version }: CallParams,
  ): Promise<ToolResult | TaskHandle> {
    const { caller, stateId } = request.transport;
    const { calls, catalogue, intents, corrections } = this.#gateway;
    if (name === INTENT_TOOL && taskIdFor(caller, stateId))
      return intentResult(
        await intents.declare(caller, parseRequest(intentRequest, { ...args, state_id: stateId }, 'input')),
      );
    if (name === CORRECT_TOOL) return (await corrections.call(caller, { args, stateId, callId })).result;
    const send = (): Promise<CallResult> =>
      calls.call(caller, {
        tool: name,
        args,
        stateId,
        callId,
        version,
        isWrapped: request.params.name === CALL_TOOL,
        signal: proxied.signal,
        // The request has two roles. It takes the server's questions and progress, and it says if the client has left.
        peer: proxied,
        client: proxied,
      });
    const calling = request.acceptsServerRequests
      ? send()
          .catch((error: unknown) => askToSignIn(this.#gateway, request, proxied, error).then(send))
          .then((call) => askToConfirm(this.#gateway, request, proxied, call))
      : send();
    const isWait = name === WAIT_TOOL;
    const handle = request.acceptsTasks && !isWait && (await this.#tasks.create(request, proxied, name, calling));
    if (handle) return handle;
    const call = await calling;
    if (call.status === 'pending') return this.#pendingResult(request, name, call);
    // `task_wait` has no output schema, so a note can always go where no client drops it.
    return callResult(call, () => catalogue.get(name, version), isWait || dropsTextBesideStructure(request.meta));
  }

  async #pendingResult({ transport }: ClientRequest, name: string, call: CallResult): Promise<ToolResult> {
    const { calls, catalogue } = this.#gateway;
    if (!catalogue.get(name)) return pendingResult(call, undefined);
    const { tools, type } = await calls.tools(transport.caller, transport.stateId);
    const tool = tools.find((each) => each.name === name) ?? catalogue.get(name);
    return pendingResult(call, tool && listedDefinition(tool, new PossibleHolds(this.#gateway, type)));
  }

  /**
   * The search and call tools keep working after the list has become short again, because a client may still hold the
   * old list.
   */
  async #runInSearchMode(
    request: ClientRequest,
    proxied: ProxiedRequest,
    callParams: CallParams,
  ): Promise<ToolResult | TaskHandle> {
    const tools = await this.#visibleTools(request);
    const isOff = this.#gateway.config.current.mcp.search_above === undefined;
    if (isOff || (!this.#needsSearchMode(tools) && tools.some(({ name }) => name === callParams.name)))
      return this.#run(request, proxied, callParams);
    if (callParams.name === SEARCH_TOOL) return searchResult(this.#search, tools, callParams.args);
    const { name, arguments: args } = parseRequest(callInput, callParams.args, 'input');
    return this.#run(request, proxied, { ...callParams, name, args }).catch((error: unknown) => {
      if (!isUnknownTool(error) || isHttpError(error as Refusal)) throw error;
      throw refuse('not_found', 'Unknown tool.', { hint: `Use a name from ${SEARCH_TOOL}.` });
    });
  }

  #needsSearchMode(tools: Tool[]): boolean {
    return tools.length > (this.#gateway.config.current.mcp.search_above ?? Infinity);
  }

  async #visibleTools({ transport }: ClientRequest): Promise<Tool[]> {
    return (await this.#gateway.calls.tools(transport.caller, transport.stateId)).tools.filter(isForModels);
  }

  #encode(definition: ToolDefinition, stateless: boolean): string {
    const { outputSchema } = definition;
    // Before 2026-07-28, a client rejects the whole list over one output schema that is not an object's.
    if (!stateless && outputSchema && outputSchema.type !== 'object')
      return stringifyJson({ ...definition, outputSchema: undefined });
    let json = this.#encoded.get(definition);
    if (json === undefined) {
      json = stringifyJson(definition);
      this.#encoded.set(definition, json);
    }
    return json;
  }
}

function parseCallParams({ params, meta }: ClientRequest): CallParams {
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

/**
 * Whether a refusal is sent as an HTTP error, which a client or a proxy can act on. If the call may have run, the
 * refusal is a tool result instead, so that the model reads it.
 */
function isHttpError({ code, details: { outcome = 'not_sent', required_scope } }: Refusal): boolean {
  if (required_scope) return true;
  return code === 'unauthenticated' || (code === 'store_unavailable' && outcome === 'not_sent');
}

function isUnknownTool(error: unknown): boolean {
  return error instanceof Refusal && (error.code === 'tool_not_found' || error.code === 'tool_not_allowed');
}

/** A hidden tool gets the same error as one that does not exist. */
function unknownTool(): Error {
  return invalidParams('Unknown tool. Use a name from tools/list.');
}
