import { taskIdFor } from '../../access/visibility.ts';
import type { Gateway } from '../../gateway.ts';
import { type JsonObject, stringifyJson } from '../../json.ts';
import { Refusal } from '../../refusal.ts';
import type { ToolDefinition, ToolResult } from '../../servers/connection.ts';
import { INTENT_TOOL, intentResult, intentTool } from '../../tasks/intent-tool.ts';
import { intentRequest } from '../../tasks/requests.ts';
import type { Tool } from '../../tools/tool.ts';
import { parse } from '../route.ts';
import { resultFor } from './content.ts';
import type { Errand } from './errand.ts';
import type { Errands } from './errands.ts';
import type { Exchange } from './exchange.ts';
import { mirroredArguments, mismatch } from './headers.ts';
import { idParam, objectParam, textParam } from './params.ts';
import { ENCODED, invalidParams, type Result } from './protocol.ts';
import { callResult, refusalResult } from './tool-results.ts';

const MAX_NAME_LENGTH = 256;

/** `tools/list` and `tools/call`. */
export class ToolMethods {
  readonly #gateway: Gateway;
  readonly #errands: Errands;
  readonly #encoded = new WeakMap<ToolDefinition, string>();

  constructor(gateway: Gateway, errands: Errands) {
    this.#gateway = gateway;
    this.#errands = errands;
  }

  async list({ link: { caller, stateId }, stateless }: Exchange): Promise<Result> {
    const { tools, type } = await this.#gateway.calls.tools(caller, stateId);
    const listed = tools.map(({ definition }) => this.#encode(definition, stateless));
    if (type && Object.keys(type.intents).length > 0) listed.unshift(stringifyJson(intentTool(caller, type)));
    return { [ENCODED]: `"tools":[${listed.join(',')}]` };
  }

  async call(exchange: Exchange): Promise<Result> {
    const { params, link } = exchange;
    const name = textParam(params.name, 'name');
    const args = objectParam(params.arguments, 'arguments');
    if (name.length > MAX_NAME_LENGTH) throw unknownTool();
    const tool = exchange.stateless ? this.#gateway.catalogue.get(name) : undefined;
    const wrong =
      tool?.definition &&
      this.#encode(tool.definition, true).includes('"x-mcp-header"') &&
      mismatch(link.headers, mirroredArguments(tool.definition.inputSchema, args));
    // A caller who may not use the tool must not learn from this that it exists.
    if (wrong && (await this.#visible(exchange)).some((visible) => visible.name === name)) throw wrong;
    return this.#errands.run(exchange, (errand) => this.#answer(exchange, errand, name, args));
  }

  async #answer(exchange: Exchange, errand: Errand, name: string, args: JsonObject): Promise<Result> {
    const { link, meta, revision } = exchange;
    const { caller, stateId } = link;
    const { calls, catalogue, intents } = this.#gateway;
    const callId = idParam(meta['taskward/tool_call_id'] ?? meta.tool_call_id, '_meta.tool_call_id');
    const pinned = meta['taskward/version'] ?? meta.version;
    const version = typeof pinned === 'number' ? pinned : idParam(pinned, '_meta.version');
    let result: ToolResult;
    try {
      if (name === INTENT_TOOL && taskIdFor(caller, stateId)) {
        result = intentResult(
          await intents.declare(caller, parse(intentRequest, { ...args, state_id: stateId }, 'input')),
        );
      } else {
        const call = await calls.call(caller, {
          tool: name,
          args,
          stateId,
          callId,
          version,
          signal: errand.signal,
          peer: errand,
        });
        result = callResult(call, () => catalogue.get(name, version));
      }
    } catch (error) {
      if (!(error instanceof Refusal) || error.code === 'unauthenticated' || error.code === 'store_unavailable')
        throw error;
      if (error.code === 'tool_not_found' || error.code === 'tool_not_allowed') throw unknownTool();
      const missing = errand.explain(error);
      if (missing) throw missing;
      result = refusalResult(error, callId);
    }
    return resultFor(revision, result) as unknown as Result;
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

/** The same for a tool that is hidden from the caller as for one that does not exist. */
function unknownTool(): Error {
  return invalidParams('Unknown tool. Use a name from tools/list.');
}
