import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { LiveConfig } from '../../../config/live.ts';
import { ServerFault } from '../../../infra/servers/fault.ts';
import type { ServerPool } from '../../../infra/servers/pool.ts';
import { isObject, type JsonObject, MAX_DEPTH, nestsDeeperThan } from '../../../lib/json.ts';
import type { Peer, RequestContext } from '../../../lib/mcp/connection.ts';
import { CODE } from '../../../lib/mcp/protocol.ts';
import { Refusal, refuse } from '../../../lib/refusal.ts';
import { type Caller, ownerOf } from '../../auth/caller.ts';
import { checkOpen, requireRoom, throwIf, typeFor } from '../../auth/conditions.ts';
import { taskIdFor, taskToActIn } from '../../auth/visibility.ts';
import type { Journals } from '../../journal/journals.ts';
import type { RelayEventType } from '../../state/events.ts';
import { directJournalId } from '../direct.ts';
import { refusalOf } from '../send.ts';
import { type AccessScope, type Follower, mayGetPrompt, mayRead, reachOf } from './access-scope.ts';
import { type Kind, Offers, type Target } from './listings.ts';

export interface Asking {
  caller: Caller;
  stateId: string | undefined;
  signal?: AbortSignal;
  peer?: Peer;
}

export type Ref = { prompt: string } | { uri: string };

type Send = (target: Target, context: RequestContext) => Promise<JsonObject>;

interface RelayDeps {
  config: LiveConfig;
  journals: Journals;
  servers: ServerPool;
  log: Logger;
}

/** Resources, prompts and completions: checked against the role and the task, and journalled before they are answered. */
export class Relay {
  readonly offers: Offers;
  readonly #deps: RelayDeps;

  constructor(deps: RelayDeps) {
    this.#deps = deps;
    this.offers = new Offers(deps.servers, deps.log);
  }

  async list(kind: Kind, caller: Caller, stateId?: string): Promise<JsonObject[]> {
    return this.offers.list(kind, await reachOf(this.#deps, caller, stateId));
  }

  readResource(asking: Asking, uri: string): Promise<JsonObject> {
    return this.#pass('resource.requested', asking, { uri }, undefined, async ({ server }, context) =>
      withList('contents', server.name, await server.request('resources/read', { uri }, context)),
    );
  }

  getPrompt(asking: Asking, prompt: string, args: JsonObject): Promise<JsonObject> {
    return this.#pass('prompt.requested', asking, { prompt }, args, async ({ server, own }, context) =>
      withList('messages', server.name, await server.request('prompts/get', { name: own, arguments: args }, context)),
    );
  }

  /** `args` has the request's `argument` and `context`. A server that has no completions gives none. */
  complete(asking: Asking, about: Ref, args: JsonObject): Promise<JsonObject> {
    return this.#pass('completion.requested', asking, about, args, ({ server, own }, context) => {
      const ref = 'uri' in about ? { type: 'ref/resource', uri: own } : { type: 'ref/prompt', name: own };
      return server.request('completion/complete', { ref, ...args }, context).catch((error: unknown) => {
        if (error instanceof ServerFault && error.facts.rpcError?.code === CODE.methodNotFound)
          return { completion: { values: [] } };
        throw error;
      });
    });
  }

  /** Reports changes to a resource for as long as the follower may read it, until the returned function is called. */
  async watch(follower: Follower, uri: string, onUpdate: () => unknown): Promise<() => void> {
    const { stateId } = follower;
    const report = async (): Promise<unknown> => {
      const caller = follower.caller();
      const id = taskIdFor(caller, stateId);
      const reach = id === undefined ? { caller } : await this.#inTask(caller, id);
      return !(reach instanceof Refusal) && mayRead(reach, uri) && onUpdate();
    };
    let stop = (): void => {};
    await this.#pass(
      'subscription.requested',
      { caller: follower.caller(), stateId },
      { uri },
      undefined,
      async ({ server }) => {
        stop = await server.watchResource(uri, () => void report().catch(() => {}));
        return {};
      },
    ).catch((error: unknown) => {
      stop();
      throw error;
    });
    return stop;
  }

  /** Throws what may not be journalled in the task, and returns a refusal that may. */
  #inTask(caller: Caller, id: string): Promise<(AccessScope & { userId: string }) | Refusal> {
    return this.#deps.journals.read(id, (state, now) => {
      const task = taskToActIn(caller, state);
      requireRoom(id, state.seq);
      return (
        checkOpen(task, now) ?? {
          caller,
          type: typeFor(caller, this.#deps.config.current, task.type),
          userId: task.userId,
        }
      );
    });
  }

  /** What the caller may not use gets the same answer as what does not exist. */
  #targetOf(reach: AccessScope, ref: Ref): Target {
    const target =
      'uri' in ref
        ? mayRead(reach, ref.uri) && this.offers.resource(ref.uri)
        : mayGetPrompt(reach, ref.prompt) && this.offers.prompt(ref.prompt);
    if (target) return target;
    throw 'uri' in ref
      ? refuse('not_found', 'Resource not found.', {
          hint: 'Use a URI from resources/list or resources/templates/list.',
        })
      : refuse('not_found', 'Unknown prompt.', { hint: 'Use a name from prompts/list.' });
  }

  async #pass(
    type: RelayEventType,
    { caller, stateId, signal, peer }: Asking,
    ref: Ref,
    args: JsonObject | undefined,
    send: Send,
  ): Promise<JsonObject> {
    const { journals } = this.#deps;
    const taskId = taskIdFor(caller, stateId);
    const reach = taskId === undefined ? { caller, userId: caller.userId } : await this.#inTask(caller, taskId);
    const began = performance.now();
    let target: Target | undefined;
    let result: JsonObject | undefined;
    let refusal: Refusal | undefined;
    try {
      if (reach instanceof Refusal) throw reach;
      target = this.#targetOf(reach, ref);
      const { userId } = reach;
      const { traceId, traceparent } = caller;
      result = await send(target, { signal, peer, userId, owner: ownerOf(caller, userId), traceId, traceparent });
    } catch (error) {
      refusal = asRefusal(error);
    }
    const id = taskId ?? directJournalId(caller.key, randomUUID());
    if (taskId === undefined) journals.expectNew(id);
    const duration_ms = Math.round(performance.now() - began);
    const data = { ...ref, args, server: target?.server.name, duration_ms, result, refusal: refusal?.toRecord() };
    await journals.decide(id, caller, (tx) => tx.record(type, data));
    throwIf(refusal);
    return { ...result, _meta: { ...(isObject(result?._meta) && result._meta), 'taskward/audit_id': id } };
  }
}

function withList(member: string, server: string, result: JsonObject): JsonObject {
  if (Array.isArray(result[member]) && !nestsDeeperThan(MAX_DEPTH, result)) return result;
  throw refuse('invalid_output', `${server} answered without a well-formed list of ${member}.`);
}

/** A server's own error goes with the refusal, as `server_error`. */
function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (!(error instanceof ServerFault)) throw error;
  const { code, message, details } = refusalOf(error);
  return refuse(code, message, { ...details, hint: undefined, server_error: error.facts.rpcError });
}
