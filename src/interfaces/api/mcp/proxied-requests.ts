import { randomBytes } from 'node:crypto';
import { getEventListeners } from 'node:events';
import { LRUCache } from 'lru-cache';
import { fingerprint } from '../../../lib/ids.ts';
import { InFlightMap } from '../../../lib/in-flight-map.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { invalidParams, type RpcResult } from '../../../lib/mcp/protocol.ts';
import type { Exchange } from './exchange.ts';
import { ProxiedRequest, type Question } from './proxied-request.ts';
import { credentialOf } from './sessions.ts';

/** How long a client has to come back with its input. */
const PARKED_MS = 10 * 60_000;
const MAX_PARKED = 10_000;
const MAX_SPARE = 1024;

interface Parked {
  errand: ProxiedRequest;
  result: Promise<RpcResult>;
  /** Who made which request. Nobody else, and no other request, can take it up. */
  fingerprint: string;
  /** The input that the client has given towards the first of the errand's questions. */
  given: Map<string, JsonObject>;
}

function fingerprintOf({ link, method, params }: Exchange): string {
  return fingerprint(
    credentialOf(link.caller),
    link.stateId,
    method,
    params.name ?? params.uri,
    params.arguments ?? {},
  );
}

function inputOf({ params: { inputResponses = {} } }: Exchange): Map<string, JsonObject> {
  if (!isObject(inputResponses) || !Object.values(inputResponses).every(isObject))
    throw invalidParams('inputResponses must be an object with a result for each key of inputRequests.');
  return new Map(Object.entries(inputResponses as Record<string, JsonObject>));
}

/**
 * Runs requests that go on to a server. When the server asks a stateless client for input, the work is parked and the
 * client's retry takes it up again, so that one call is checked, counted and journalled once.
 */
export class ProxiedRequests {
  /** Making an `AbortSignal` costs Node 20 several percent of a whole call, so those that never fired are used again. */
  readonly #spare: AbortController[] = [];
  readonly #mayAsk = new InFlightMap<ProxiedRequest>();
  readonly #parked = new LRUCache<string, Parked>({
    max: MAX_PARKED,
    ttl: PARKED_MS,
    ttlAutopurge: true,
    dispose: ({ errand }, _state, reason) => {
      if (reason !== 'delete') errand.end();
    },
  });

  run(exchange: Exchange, work: (errand: ProxiedRequest) => Promise<RpcResult>): Promise<RpcResult> {
    if (!exchange.stateless) return this.#start(exchange, work).result;
    const { requestState } = exchange.params;
    if (requestState === undefined && !exchange.askable) return this.#start(exchange, work).result;
    const given = inputOf(exchange);
    if (requestState === undefined) return this.#untilAsked(exchange, { ...this.#start(exchange, work), given });

    const parked = typeof requestState === 'string' ? this.#parked.get(requestState) : undefined;
    if (parked?.fingerprint !== fingerprintOf(exchange))
      throw invalidParams('This requestState has expired, has been used, or belongs to another request.');
    this.#parked.delete(requestState as string);
    parked.errand.follow(exchange);
    return this.#untilAsked(exchange, { ...parked, given: new Map([...parked.given, ...given]) });
  }

  /** Tells servers that no input will come, since no client can reach this process any more. */
  close(): void {
    for (const errand of this.#mayAsk.values()) errand.end();
    this.#parked.clear();
  }

  #start(exchange: Exchange, work: (errand: ProxiedRequest) => Promise<RpcResult>): Pick<Parked, 'errand' | 'result'> {
    const controller = this.#spare.pop() ?? new AbortController();
    const errand = new ProxiedRequest(exchange, controller);
    const result = work(errand);
    const key = exchange.askable ? this.#mayAsk.add(errand) : undefined;
    const end = (): void => {
      errand.end();
      if (key) this.#mayAsk.delete(key);
      const unused = !errand.signal.aborted && getEventListeners(errand.signal, 'abort').length === 0;
      if (unused && this.#spare.length < MAX_SPARE) this.#spare.push(controller);
    };
    result.then(end, end);
    return { errand, result };
  }

  /** The work's result or, should the server first ask for more than the client has given, a request for that. */
  #untilAsked(exchange: Exchange, { errand, result, given }: Omit<Parked, 'fingerprint'>): Promise<RpcResult> {
    return new Promise((resolve, reject) => {
      const consider = (): void => {
        const question: Question | undefined = errand.questions[0];
        if (!question) return;
        const requests = Object.entries(question.requests);
        const open = requests.filter(([key]) => !given.has(key));
        if (open.length === 0) {
          errand.questions.shift();
          question.resolve(Object.fromEntries(requests.map(([key]) => [key, given.get(key) as JsonObject])));
          given.clear();
          return consider();
        }
        const requestState = randomBytes(32).toString('base64url');
        errand.onQuestion = exchange.onCancel = undefined;
        this.#parked.set(requestState, { errand, result, given, fingerprint: fingerprintOf(exchange) });
        resolve({ resultType: 'input_required', inputRequests: Object.fromEntries(open), requestState });
      };
      result.then(resolve, reject);
      errand.onQuestion = consider;
      consider();
    });
  }
}
