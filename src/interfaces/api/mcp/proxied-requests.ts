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

type Work = (proxied: ProxiedRequest) => Promise<RpcResult>;
type Responses = Map<string, JsonObject>;

interface SuspendedRequest {
  proxied: ProxiedRequest;
  result: Promise<RpcResult>;
  /** Identifies the credential and the request, so that only a retry of the same request can resume it. */
  fingerprint: string;
  /** Identifies the credential and the task. No other may take the request over. */
  owner: string;
  requestState: string;
  /** The responses that the client has given so far to the oldest pending input. */
  responses: Responses;
  /** That of the request which was suspended. It stays counted until the work has ended. */
  memory: RequestMemory;
}

function ownerOf({ transport }: ClientRequest): string {
  return fingerprint(credentialOf(transport.caller), transport.stateId);
}

function fingerprintOf(request: ClientRequest): string {
  const { method, params } = request;
  return fingerprint(ownerOf(request), method, params.name ?? params.uri, params.arguments ?? {});
}

export function inputResponsesOf({ params: { inputResponses = {} } }: ClientRequest): Responses {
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
  readonly #suspended = new LRUCache<string, SuspendedRequest>({
    max: MAX_SUSPENDED,
    ttl: SUSPENDED_MS,
    ttlAutopurge: true,
    dispose: ({ proxied, result, memory }, _state, reason) => {
      result.then(memory.release, memory.release);
      if (reason !== 'delete') proxied.end();
    },
  });

  run(request: ClientRequest, work: Work): Promise<RpcResult> {
    if (!request.stateless) return this.#start(request, work).result;
    const { requestState } = request.params;
    if (requestState === undefined && !request.acceptsServerRequests) return this.#start(request, work).result;
    const responses = inputResponsesOf(request);
    if (requestState === undefined) return this.#startOrTakeOver(request, work, responses);
    const suspended = typeof requestState === 'string' ? this.#suspended.get(requestState) : undefined;
    if (suspended?.fingerprint !== fingerprintOf(request))
      throw invalidParams('This requestState has expired, has been used, or belongs to another request.');
    return this.#resume(request, suspended, responses);
  }

  /** Tells servers that no input will come, since no client can reach this process any more. */
  close(): void {
    for (const proxied of this.#interactive.values()) proxied.end();
    this.#suspended.clear();
  }

  /**
   * A retry has no `requestState`, and waits for its first call. If that is suspended, nobody else would answer its
   * question, so the retry gives up its own work and takes the first one over. A call that is suspended only later
   * still has a client of its own to ask.
   */
  #startOrTakeOver(request: ClientRequest, work: Work, responses: Responses): Promise<RpcResult> {
    return new Promise((resolve, reject) => {
      const started = this.#start(request, work);
      const { proxied } = started;
      proxied.onJoined = (call) => {
        proxied.onJoined = undefined;
        const owner = ownerOf(request);
        const first = this.#suspended.find((each) => each.owner === owner && each.proxied.carries(call));
        if (!first) return;
        proxied.cancel();
        resolve(this.#resume(request, first, responses));
      };
      this.#resultOrInputRequest(request, { ...started, responses }).then(resolve, reject);
    });
  }

  #resume(request: ClientRequest, suspended: SuspendedRequest, given: Responses): Promise<RpcResult> {
    this.#suspended.delete(suspended.requestState);
    suspended.proxied.follow(request);
    return this.#resultOrInputRequest(request, {
      ...suspended,
      responses: new Map([...suspended.responses, ...given]),
    });
  }

  #start(request: ClientRequest, work: Work): Pick<SuspendedRequest, 'proxied' | 'result'> {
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
    { proxied, result, responses }: Pick<SuspendedRequest, 'proxied' | 'result' | 'responses'>,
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
        proxied.onJoined = undefined;
        request.onCancel = undefined;
        const { memory } = request.transport;
        memory.retain();
        this.#suspended.set(requestState, {
          proxied,
          result,
          responses,
          memory,
          requestState,
          owner: ownerOf(request),
          fingerprint: fingerprintOf(request),
        });
        resolve({ resultType: 'input_required', inputRequests: Object.fromEntries(unanswered), requestState });
      };
      result.then(resolve, reject);
      proxied.onPendingInput = handlePendingInput;
      handlePendingInput();
    });
  }
}
