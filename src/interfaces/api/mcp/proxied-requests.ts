import { randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { fingerprint } from '../../../lib/ids.ts';
import { InFlightMap } from '../../../lib/in-flight-map.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { invalidParams, type RpcResult } from '../../../lib/mcp/protocol.ts';
import type { RequestMemory } from '../request-memory.ts';
import type { ClientRequest } from './client-request.ts';
import { ProxiedRequest, type PendingInput } from './proxied-request.ts';
import { credentialOf } from './signed-ids.ts';

/** How long a suspended request waits for the client's input. */
const SUSPENDED_MS = 10 * 60_000;
const MAX_SUSPENDED = 10_000;

interface SuspendedRequest {
  proxied: ProxiedRequest;
  result: Promise<RpcResult>;
  /** Identifies the credential and the request, so that only a retry of the same request can resume it. */
  fingerprint: string;
  /** For a write: the key by which a retry that has no `requestState` finds it. */
  retryKey?: string;
  /** The responses that the client has given so far to the oldest pending input. */
  responses: Map<string, JsonObject>;
  /** That of the request which was suspended. It stays counted until the work has ended. */
  memory: RequestMemory;
}

function fingerprintOf({ transport, method, params }: ClientRequest): string {
  return fingerprint(
    credentialOf(transport.caller),
    transport.stateId,
    method,
    params.name ?? params.uri,
    params.arguments ?? {},
  );
}

export function inputResponsesOf({ params: { inputResponses = {} } }: ClientRequest): Map<string, JsonObject> {
  if (!isObject(inputResponses) || !Object.values(inputResponses).every(isObject))
    throw invalidParams('inputResponses must be an object with a result for each key of inputRequests.');
  return new Map(Object.entries(inputResponses as Record<string, JsonObject>));
}

/**
 * Runs the requests that are forwarded to a server. When the server asks a stateless client for input, the request is
 * suspended and the client's retry resumes it. One call is therefore checked, counted and journalled once.
 */
export class ProxiedRequests {
  readonly #interactive = new InFlightMap<ProxiedRequest>();
  readonly #stateByRetryKey = new Map<string, string>();
  readonly #suspended = new LRUCache<string, SuspendedRequest>({
    max: MAX_SUSPENDED,
    ttl: SUSPENDED_MS,
    ttlAutopurge: true,
    dispose: ({ proxied, result, memory, retryKey }, state, reason) => {
      if (retryKey && this.#stateByRetryKey.get(retryKey) === state) this.#stateByRetryKey.delete(retryKey);
      result.then(memory.release, memory.release);
      if (reason !== 'delete') proxied.end();
    },
  });

  /**
   * `identify` is given for a call whose retry would wait for the first call, and says which calls are the same. If the
   * first is suspended, the retry takes it over and is asked its question, since nobody else would answer that.
   */
  run(
    request: ClientRequest,
    work: (proxied: ProxiedRequest) => Promise<RpcResult>,
    identify?: () => unknown,
  ): Promise<RpcResult> {
    if (!request.stateless) return this.#start(request, work).result;
    const { requestState } = request.params;
    if (requestState === undefined && !request.acceptsServerRequests) return this.#start(request, work).result;
    const responses = inputResponsesOf(request);
    let state = requestState;
    if (state === undefined) {
      const { caller, stateId } = request.transport;
      const retryKey = identify && fingerprint(credentialOf(caller), stateId, identify());
      state = retryKey && this.#stateByRetryKey.get(retryKey);
      if (!state) return this.#resultOrInputRequest(request, { ...this.#start(request, work), responses, retryKey });
    }

    const suspended = typeof state === 'string' ? this.#suspended.get(state) : undefined;
    if (!suspended || (requestState !== undefined && suspended.fingerprint !== fingerprintOf(request)))
      throw invalidParams('This requestState has expired, has been used, or belongs to another request.');
    this.#suspended.delete(state as string);
    suspended.proxied.follow(request);
    return this.#resultOrInputRequest(request, {
      ...suspended,
      responses: new Map([...suspended.responses, ...responses]),
    });
  }

  /** Tells servers that no input will come, since no client can reach this process any more. */
  close(): void {
    for (const proxied of this.#interactive.values()) proxied.end();
    this.#suspended.clear();
  }

  #start(
    request: ClientRequest,
    work: (proxied: ProxiedRequest) => Promise<RpcResult>,
  ): Pick<SuspendedRequest, 'proxied' | 'result'> {
    const proxied = new ProxiedRequest(request);
    const result = work(proxied);
    const key = request.acceptsServerRequests ? this.#interactive.add(proxied) : undefined;
    const release = (): void => {
      proxied.end();
      if (key) this.#interactive.delete(key);
    };
    const end = (): unknown => (proxied.detached ? proxied.detached.then(release) : release());
    result.then(end, end);
    return { proxied, result };
  }

  /**
   * Resolves with the final result, or with `input_required` if the server first needs input that the client has not
   * given.
   */
  #resultOrInputRequest(
    request: ClientRequest,
    { proxied, result, responses, retryKey }: Omit<SuspendedRequest, 'fingerprint' | 'memory'>,
  ): Promise<RpcResult> {
    return new Promise((resolve, reject) => {
      const handlePendingInput = (): void => {
        const pending: PendingInput | undefined = proxied.pendingInputs[0];
        if (!pending) return;
        const requests = Object.entries(pending.requests);
        const unanswered = requests.filter(([key]) => !responses.has(key));
        if (unanswered.length === 0) {
          proxied.pendingInputs.shift();
          pending.resolve(Object.fromEntries(requests.map(([key]) => [key, responses.get(key) as JsonObject])));
          responses.clear();
          return handlePendingInput();
        }
        const requestState = randomBytes(32).toString('base64url');
        proxied.onPendingInput = undefined;
        request.onCancel = undefined;
        const { memory } = request.transport;
        memory.retain();
        this.#suspended.set(requestState, {
          proxied,
          result,
          responses,
          memory,
          retryKey,
          fingerprint: fingerprintOf(request),
        });
        if (retryKey) this.#stateByRetryKey.set(retryKey, requestState);
        resolve({ resultType: 'input_required', inputRequests: Object.fromEntries(unanswered), requestState });
      };
      result.then(resolve, reject);
      proxied.onPendingInput = handlePendingInput;
      handlePendingInput();
    });
  }
}
