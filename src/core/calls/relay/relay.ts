import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { LiveConfig } from '../../../config/live.ts';
import { ServerFault } from '../../../infra/servers/fault.ts';
import type { Intake } from '../../../infra/servers/intake.ts';
import type { ServerPool } from '../../../infra/servers/pool.ts';
import type { Signal } from '../../../lib/cancellation.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { appUriOf, declaresApps } from '../../../lib/mcp/apps.ts';
import type { Peer } from '../../../lib/mcp/connection.ts';
import { CODE } from '../../../lib/mcp/protocol.ts';
import { Refusal, refuse } from '../../../lib/refusal.ts';
import type { Caller } from '../../auth/caller.ts';
import { checkOpen, checkRoom, recordsUnsent } from '../../auth/conditions.ts';
import { mayUseTool } from '../../auth/grants.ts';
import { requireTaskType } from '../../auth/task-type.ts';
import { taskIdFor, taskToActIn } from '../../auth/visibility.ts';
import { excerpt, refusalExcerpt } from '../../journal/excerpt.ts';
import type { JournalDecision, Journals } from '../../journal/journals.ts';
import { markUntrusted } from '../../journal/mark-untrusted.ts';
import type { Relayed, RelayEventType } from '../../state/events.ts';
import type { Task } from '../../state/task.ts';
import type { Catalogue } from '../../tools/catalogue.ts';
import { relayedSource } from '../../tools/trust.ts';
import { directJournalId } from '../direct.ts';
import { withKeyedValues } from '../masking/arguments.ts';
import type { Audience } from '../masking/keyed-masks.ts';
import type { ResultMasks } from '../masking/result-masks.ts';
import { mcpRequest, type UpstreamOperation } from '../operations.ts';
import type { Upstream } from '../upstream.ts';
import { type AccessScope, type Subscriber, mayGetPrompt, mayRead, accessScopeOf } from './access-scope.ts';
import { instructionsIn } from './instructions.ts';
import { type ListingKind, RelayListings, type RelayTarget } from './listings.ts';

export interface RelayRequest {
  caller: Caller;
  stateId: string | undefined;
  signal?: Signal;
  peer?: Peer;
}

export type RelayRef = { prompt: string } | { uri: string };

type Scope = AccessScope & { task?: Task };

/** `real` has the request's `uri` and `args`, with the real values in place of their masks. */
type OperationOn = (target: RelayTarget, real: JsonObject) => UpstreamOperation<JsonObject>;

interface RelayDeps {
  config: LiveConfig;
  journals: Journals;
  servers: ServerPool;
  catalogue: Catalogue;
  upstream: Upstream;
  masks: ResultMasks;
  intake: Intake;
  log: Logger;
}

/**
 * Relays requests for resources, prompts and completions. Each is checked against the role and the task, and is
 * journalled before it is answered.
 */
export class Relay {
  readonly listings: RelayListings;
  readonly #deps: RelayDeps;

  constructor(deps: RelayDeps) {
    this.#deps = deps;
    this.listings = new RelayListings(deps.servers, deps.log);
  }

  async list(kind: ListingKind, caller: Caller, stateId?: string, namedUser?: string): Promise<JsonObject[]> {
    return this.listings.list(kind, await accessScopeOf(this.#deps, caller, stateId, namedUser));
  }

  /** The instructions of the servers that the caller may use. */
  async instructions(caller: Caller, stateId?: string, namedUser?: string): Promise<string | undefined> {
    return this.instructionsIn(await accessScopeOf(this.#deps, caller, stateId, namedUser));
  }

  instructionsIn(scope: AccessScope): string | undefined {
    return instructionsIn(this.#deps, this.listings, scope);
  }

  readResource(request: RelayRequest, uri: string): Promise<JsonObject> {
    return this.#relay('resource.requested', request, { uri }, undefined, ({ server }, real) =>
      mcpRequest(server, 'resources/read', { uri: real.uri }, 'contents'),
    );
  }

  getPrompt(request: RelayRequest, prompt: string, args: JsonObject): Promise<JsonObject> {
    return this.#relay('prompt.requested', request, { prompt }, args, ({ server, originalName }, real) =>
      mcpRequest(server, 'prompts/get', { name: originalName, arguments: real.args }, 'messages'),
    );
  }

  /** `args` has the request's `argument` and `context`. A server that has no completions gives none. */
  complete(request: RelayRequest, about: RelayRef, args: JsonObject): Promise<JsonObject> {
    return this.#relay('completion.requested', request, about, args, ({ server, originalName }) => {
      const ref =
        'uri' in about ? { type: 'ref/resource', uri: originalName } : { type: 'ref/prompt', name: originalName };
      return {
        server,
        send: (context) => server.request('completion/complete', { ref, ...args }, context).catch(noCompletions),
      };
    });
  }

  /** Reports changes to a resource for as long as the subscriber may read it, until the returned function is called. */
  async watch(subscriber: Subscriber, uri: string, onUpdate: () => unknown): Promise<() => void> {
    const { stateId } = subscriber;
    const report = async (): Promise<unknown> => {
      const caller = subscriber.caller();
      const id = taskIdFor(caller, stateId);
      const scope = id === undefined ? await accessScopeOf(this.#deps, caller) : await this.#inTask(caller, id);
      return !(scope instanceof Refusal) && mayRead(scope, uri) && onUpdate();
    };
    let stop = (): void => {};
    const subscribe = ({ server }: RelayTarget): UpstreamOperation<JsonObject> => ({
      server,
      async send(context) {
        stop = await server.watchResource(uri, () => void report().catch(() => {}), context);
        return {};
      },
    });
    try {
      await this.#relay(
        'subscription.requested',
        { caller: subscriber.caller(), stateId },
        { uri },
        undefined,
        subscribe,
      );
    } catch (error) {
      stop();
      throw error;
    }
    return stop;
  }

  /** Throws a refusal that may not be journalled in the task, and returns one that may. */
  async #inTask(caller: Caller, id: string): Promise<Scope | Refusal> {
    const { config, journals, servers } = this.#deps;
    const scope = await journals.read(id, (state, now): Scope | Refusal => {
      const task = taskToActIn(caller, state);
      const closed = checkOpen(task, now) ?? checkRoom(state);
      return closed ?? { caller, task, userId: task.userId, type: requireTaskType(caller, config.current, task.type) };
    });
    if (!(scope instanceof Refusal)) await servers.loadListings(scope.userId);
    return scope;
  }

  /** Whoever may use a tool may read its app, which a server need not list among its resources. */
  #appAt({ caller, type, userId }: AccessScope, ref: RelayRef): RelayTarget | undefined {
    if (!('uri' in ref) || !ref.uri.startsWith('ui://')) return;
    const tool = this.#deps.catalogue
      .listFor(userId)
      .find((each) => appUriOf(each.definition) === ref.uri && mayUseTool(caller, type, each));
    return tool && { server: tool.server, originalName: ref.uri };
  }

  /** What the caller may not use gets the same answer as what does not exist. */
  #targetOf(scope: AccessScope, ref: RelayRef): RelayTarget | Refusal {
    if ('uri' in ref) {
      const hint = 'Use a URI from resources/list or resources/templates/list.';
      return (
        this.#appAt(scope, ref) ??
        (mayRead(scope, ref.uri) ? this.listings.resource(ref.uri, scope.userId) : undefined) ??
        refuse('not_found', 'Resource not found.', { hint })
      );
    }
    const hint = 'Use a name from prompts/list.';
    return (
      (mayGetPrompt(scope, ref.prompt) && this.listings.prompt(ref.prompt, scope.userId)) ||
      refuse('not_found', 'Unknown prompt.', { hint })
    );
  }

  async #relay(
    type: RelayEventType,
    request: RelayRequest,
    ref: RelayRef,
    args: JsonObject | undefined,
    operationOn: OperationOn,
  ): Promise<JsonObject> {
    const { journals, masks, intake } = this.#deps;
    const { caller } = request;
    const taskId = taskIdFor(caller, request.stateId);
    const scope = taskId === undefined ? await accessScopeOf(this.#deps, caller) : await this.#inTask(caller, taskId);
    const began = performance.now();
    const { server, result, refusal } = await this.#send(scope, request, ref, args, operationOn);
    const duration_ms = Math.round(performance.now() - began);

    const id = taskId ?? directJournalId(caller.key, randomUUID());
    if (taskId === undefined) journals.expectNew(id);
    const isShown = refusal !== undefined || type !== 'subscription.requested';
    const isUntrusted = isShown && server !== undefined && this.#deps.servers.get(server)?.config.untrusted;
    const user_id = taskId === undefined ? caller.userId : undefined;
    const pass = masks.pass(audienceOf(caller, scope, server ?? ''));
    // An app is a program that the client runs and shows to a person, and a mask in its code would break it.
    const isApp =
      result && declaresApps(request.peer?.capabilities) && !(scope instanceof Refusal) && this.#appAt(scope, ref);
    const shown = isApp ? { result, refusal } : pass.mask({ result, refusal });
    const record: JournalDecision<unknown> = (tx) => {
      if (isUntrusted) markUntrusted(tx, [relayedSource(ref)]);
      if (!refusal) {
        const { seq } = tx.record(type, { ...ref, args, server, user_id, duration_ms, result });
        return masks.record(tx, pass, { of: seq, raw: result, shown: shown.result });
      }
      if (server === undefined && !recordsUnsent(tx.state)) return;
      const kept = excerpt(args);
      const truncated = kept === args ? undefined : true;
      tx.record(type, {
        ...excerpt(ref),
        args: kept,
        truncated,
        server,
        user_id,
        duration_ms,
        result,
        refusal: refusalExcerpt(refusal),
      });
      masks.record(tx, pass);
    };
    await intake.record(result, () => journals.decide(id, caller, record));
    if (shown.refusal) throw Refusal.from(shown.refusal);
    const meta = shown.result?._meta;
    return { ...shown.result, _meta: { ...(isObject(meta) && meta), 'taskward/audit_id': id } };
  }

  /** A server's own error goes with the refusal, as `server_error`. */
  async #send(
    scope: Scope | Refusal,
    { caller, signal, peer }: RelayRequest,
    ref: RelayRef,
    args: JsonObject | undefined,
    operationOn: OperationOn,
  ): Promise<Pick<Relayed, 'server' | 'result' | 'refusal'>> {
    if (scope instanceof Refusal) return { refusal: scope.toRecord() };
    const target = this.#targetOf(scope, ref);
    if (target instanceof Refusal) return { refusal: target.toRecord() };
    const audience = audienceOf(caller, scope, target.server.name);
    const real = await withKeyedValues(this.#deps.masks.keyed, audience, { ...ref, args });
    if (real instanceof Refusal) return { refusal: real.toRecord() };
    const request = { caller, task: scope.task, userId: scope.userId, signal, peer };
    const { result, refusal, rpcError } = await this.#deps.upstream.send(operationOn(target, real), request);
    return {
      server: target.server.name,
      result,
      refusal: refusal && { ...refusal, hint: undefined, server_error: rpcError },
    };
  }
}

function audienceOf({ key, userId }: Caller, scope: Scope | Refusal, server: string): Audience {
  return { key, userId: (scope instanceof Refusal ? undefined : scope.task?.userId) ?? userId, server };
}

function noCompletions(error: unknown): JsonObject {
  if (error instanceof ServerFault && error.details.rpcError?.code === CODE.methodNotFound)
    return { completion: { values: [] } };
  throw error;
}
