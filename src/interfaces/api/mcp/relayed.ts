import type { Kind } from '../../../core/calls/relay/listings.ts';
import type { Asking, Relay } from '../../../core/calls/relay/relay.ts';
import type { FaultFacts } from '../../../infra/servers/fault.ts';
import { isObject } from '../../../lib/json.ts';
import type { ContentBlock } from '../../../lib/mcp/connection.ts';
import { CODE, invalidParams, type RpcResult, RpcError } from '../../../lib/mcp/protocol.ts';
import { Refusal } from '../../../lib/refusal.ts';
import { blocksFor } from './content.ts';
import type { Exchange } from './exchange.ts';
import { objectParam, textParam } from './params.ts';
import type { ProxiedRequests } from './proxied-requests.ts';

/** The errors that MCP names for prompts and resources, in the client's revision. A server's own keeps its code. */
export function asRpcError(error: unknown, { method, params, stateless }: Exchange): unknown {
  if (!(error instanceof Refusal)) return error;
  const own = error.details.server_error as FaultFacts['rpcError'];
  const message = own?.message ?? error.toText();
  const notFound =
    error.code === 'not_found' || own?.code === CODE.resourceNotFound || own?.code === CODE.invalidParams;
  if (notFound && method.startsWith('resources/'))
    return new RpcError(stateless ? CODE.invalidParams : CODE.resourceNotFound, message, { data: { uri: params.uri } });
  if (own) return new RpcError(own.code, message, { data: own.data });
  return notFound ? invalidParams(message) : error;
}

/** Resources, prompts and completions. */
export class RelayMethods {
  readonly #relay: Relay;
  readonly #errands: ProxiedRequests;

  constructor(relay: Relay, errands: ProxiedRequests) {
    this.#relay = relay;
    this.#errands = errands;
  }

  async list({ link }: Exchange, kind: Kind): Promise<RpcResult> {
    return { [kind]: await this.#relay.list(kind, link.caller, link.stateId) };
  }

  readResource(exchange: Exchange): Promise<RpcResult> {
    const uri = textParam(exchange.params.uri, 'uri');
    return this.#run(exchange, (asking) => this.#relay.readResource(asking, uri));
  }

  getPrompt(exchange: Exchange): Promise<RpcResult> {
    const { params, revision } = exchange;
    const [name, args] = [textParam(params.name, 'name'), objectParam(params.arguments, 'arguments')];
    return this.#run(exchange, async (asking) => {
      const prompt = await this.#relay.getPrompt(asking, name, args);
      const messages = (prompt.messages as unknown[]).flatMap((message) =>
        isObject(message) && isObject(message.content)
          ? blocksFor(revision, message.content as ContentBlock).map((content) => ({ ...message, content }))
          : [message],
      );
      return { ...prompt, messages };
    });
  }

  complete(exchange: Exchange): Promise<RpcResult> {
    const { params } = exchange;
    const { type, name, uri } = objectParam(params.ref, 'ref');
    if (type !== 'ref/prompt' && type !== 'ref/resource')
      throw invalidParams('ref.type must be ref/prompt or ref/resource.');
    const ref = type === 'ref/prompt' ? { prompt: textParam(name, 'ref.name') } : { uri: textParam(uri, 'ref.uri') };
    const given = objectParam(params.argument, 'argument');
    const argument = { name: textParam(given.name, 'argument.name'), value: textParam(given.value, 'argument.value') };
    const context = params.context === undefined ? undefined : objectParam(params.context, 'context');
    // A completion cannot be answered with a request for input, so the server gets no peer to ask.
    return this.#run(exchange, (asking) =>
      this.#relay.complete({ ...asking, peer: undefined }, ref, { argument, context }),
    );
  }

  #run(exchange: Exchange, work: (asking: Asking) => Promise<RpcResult>): Promise<RpcResult> {
    const { caller, stateId } = exchange.link;
    return this.#errands.run(exchange, (errand) =>
      work({ caller, stateId, signal: errand.signal, peer: errand }).catch((error: unknown) => {
        throw errand.explain(error) ?? asRpcError(error, exchange);
      }),
    );
  }
}
