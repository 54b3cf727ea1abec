import type { ServerConfig } from '../../config/servers.ts';
import { within } from '../../lib/delays.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { RequestContext, ToolResult } from '../../lib/mcp/connection.ts';
import { formatDuration } from '../../lib/time.ts';
import type { Breaker, BreakerVerdict } from './breaker.ts';
import { notSent, ServerFault } from './fault.ts';
import { InFlightRequest } from './in-flight-request.ts';
import type { Intake } from './intake.ts';
import type { Link } from './link.ts';
import { Semaphore } from './semaphore.ts';

const RETRY_AFTER_MS = 1000;

export interface SendContext extends RequestContext {
  /** The idle timeout, in place of the server's. */
  timeoutMs?: number;
  /** The longest that this caller will wait. */
  limitMs?: number;
  /**
   * Called just before sending, with whether the request waited in the queue. It gives a promise only if it must check
   * that the request may still go, and a fault if it may not.
   */
  beforeSend?: (hasWaited: boolean) => Promise<ServerFault | undefined> | undefined;
}

interface RequestGateOptions {
  name: string;
  intake: Intake;
  breaker: Breaker;
  config: () => ServerConfig;
  /** The link that the server's callers share, if they share one. */
  link: () => Link | undefined;
}

/** Takes each request to one server through its queue, its circuit breaker and its time limits. */
export class RequestGate {
  readonly slots = new Semaphore(() => this.#config().concurrency);
  readonly #name: string;
  readonly #intake: Intake;
  readonly #breaker: Breaker;
  readonly #config: () => ServerConfig;
  readonly #link: () => Link | undefined;

  constructor({ name, intake, breaker, config, link }: RequestGateOptions) {
    this.#name = name;
    this.#intake = intake;
    this.#breaker = breaker;
    this.#config = config;
    this.#link = link;
  }

  /** Why a request would be refused right now. */
  unavailable(): ServerFault | undefined {
    const { concurrency, queue } = this.#config();
    const isFull = this.slots.taken >= concurrency && this.slots.waiting >= queue;
    const fault = this.#outage();
    if (fault || !isFull) return fault;
    return notSent(
      'server_busy',
      `${this.#name} has ${concurrency} calls running and ${queue} waiting.`,
      RETRY_AFTER_MS,
    );
  }

  async send<T extends ToolResult | JsonObject>(
    context: SendContext,
    send: (request: InFlightRequest<T>) => Promise<T>,
  ): Promise<T> {
    const { timeout, max_duration, breaker } = this.#config();
    const idleMs = context.timeoutMs ?? timeout;
    let limitMs = Math.min(context.limitMs ?? Infinity, Math.max(max_duration, idleMs));
    const starting = this.#link()?.starting;
    if (starting) {
      const askedAt = performance.now();
      await within(Math.min(idleMs, limitMs), starting);
      limitMs = Math.max(1, limitMs - (performance.now() - askedAt));
    }
    const refusal = this.#cancelled(context) ?? this.unavailable();
    if (refusal) throw refusal;
    const mustWait = !this.slots.tryTake();
    if (mustWait) {
      const queuedAt = performance.now();
      const taken = await this.slots.wait(limitMs, context.signal);
      limitMs -= performance.now() - queuedAt;
      const busy = (): ServerFault =>
        notSent('server_busy', `${this.#name} was too busy to start this call in time.`, RETRY_AFTER_MS);
      const fault = this.#cancelled(context) ?? (taken && limitMs >= 1 ? this.#outage() : busy());
      if (fault && taken) this.slots.release();
      if (fault) throw fault;
    }
    const recheck = context.beforeSend?.(mustWait || starting !== undefined);
    const objection = recheck && ((await recheck) ?? this.#cancelled(context) ?? this.#outage());
    if (objection) {
      this.slots.release();
      throw objection;
    }

    const isProbe = this.#breaker.admit();
    const request = new InFlightRequest<T>(this.#name, this.#intake, context, idleMs, limitMs);
    const toolError = breaker.count_tool_errors ? 'failure' : 'success';
    let verdict: BreakerVerdict = 'success';
    try {
      const result = await request.watch(send(request));
      if (result.isError) verdict = toolError;
      return result;
    } catch (error) {
      verdict = verdictOn(error, request.abortReason, toolError);
      throw error;
    } finally {
      this.#breaker.record(verdict, isProbe, breaker);
      this.slots.release();
    }
  }

  #outage(): ServerFault | undefined {
    const link = this.#link();
    if (link?.health.state === 'login_required') return link.fault;
    if (link && !link.connection) {
      const waitMs = Math.max(RETRY_AFTER_MS, link.retryAt - performance.now());
      const state = link.starting ? 'still starting' : 'down';
      return notSent('server_unavailable', `${this.#name} is ${state}.`, waitMs);
    }
    const { waitMs } = this.#breaker;
    if (waitMs === 0) return undefined;
    const message = `${this.#name} keeps failing, so its breaker is open for another ${formatDuration(waitMs)}.`;
    return notSent('server_unavailable', message, waitMs);
  }

  #cancelled({ signal }: SendContext): ServerFault | undefined {
    return signal?.aborted ? notSent('cancelled', `The request to ${this.#name} was cancelled.`) : undefined;
  }
}

/**
 * What a failure says about the server's health. One that a caller can cause, by a short time limit or by its
 * arguments, must not open the breaker for everyone.
 */
function verdictOn(
  error: unknown,
  abortReason: InFlightRequest<unknown>['abortReason'],
  toolError: BreakerVerdict,
): BreakerVerdict {
  if (abortReason) return abortReason === 'silent' ? 'failure' : 'neutral';
  if (!(error instanceof ServerFault) || error.details.transient) return 'failure';
  if (error.details.rpcError) return toolError;
  return error.code === 'invalid_output' || (error.code !== 'server_unavailable' && !error.details.mayHaveRun)
    ? 'neutral'
    : 'failure';
}
