import { ServerFault } from '../../infra/servers/fault.ts';
import type { SendContext } from '../../infra/servers/request-gate.ts';
import type { Server } from '../../infra/servers/server.ts';
import { backoff, pause } from '../../lib/delays.ts';
import { messageOf } from '../../lib/errors.ts';
import { isObject } from '../../lib/json.ts';
import { CODE } from '../../lib/mcp/protocol.ts';
import { type Refusal, type RefusalRecord, refuse } from '../../lib/refusal.ts';
import { isoTime } from '../../lib/time.ts';
import { type Caller, ownerOf } from '../auth/caller.ts';
import type { Logins } from '../logins/logins.ts';
import type { Task } from '../state/task.ts';
import { isNonIdempotentWrite } from '../tools/tool.ts';
import type { ResultMasks } from './masking/result-masks.ts';
import type { UpstreamOperation, UpstreamOutcome } from './operations.ts';
import type { ResultFilter } from './result-filters.ts';

const RETRIES_OUTSIDE_A_TASK = 2;
const BACKOFF = { firstMs: 100, mostMs: 5000 };

/** Whom a request is made for, and how the caller follows it. */
export interface UpstreamRequest extends Pick<SendContext, 'signal' | 'peer' | 'idempotencyKey' | 'beforeSend'> {
  caller: Caller;
  task?: Task;
  /** Outside a task: the user. */
  userId?: string;
  /** The span to send the request under. Left out, it is the caller's. */
  traceparent?: string;
  /** The longest that the caller will wait, over all attempts. */
  timeoutMs?: number;
}

export function refusalOf({ code, message, details }: ServerFault): Refusal {
  const retry_after = details.retryAfterMs === undefined ? undefined : Math.ceil(details.retryAfterMs / 1000);
  const hint = details.transient ? 'Try the same call again later, or go on without this tool.' : undefined;
  const { code: rpcCode, data } = details.rpcError ?? {};
  const required_capabilities =
    rpcCode === CODE.missingCapability && isObject(data) ? data.requiredCapabilities : undefined;
  const { server, signedInAt } = details.login ?? {};
  const login = server && { login: { server, signed_in_at: signedInAt ? isoTime(signedInAt) : undefined } };
  return refuse(code, message, { hint, retry_after, required_capabilities, ...login });
}

/**
 * The one way to reach a server on a caller's behalf: for tool calls, fact lookups, resource reads, subscriptions,
 * prompts and completions. Handshakes and listings belong to the connection.
 */
export class Upstream {
  readonly #logins: Logins;
  readonly #resultFilters: ResultFilter[];
  readonly #masks: ResultMasks;

  constructor(logins: Logins, resultFilters: ResultFilter[], masks: ResultMasks) {
    this.#logins = logins;
    this.#resultFilters = resultFilters;
    this.#masks = masks;
  }

  /**
   * Chooses the credentials, sends the request and passes its result through the filters. Only a tool that is a read
   * or is idempotent is tried again. It never throws: a failure is an outcome too.
   */
  async send<Result extends object>(
    operation: UpstreamOperation<Result>,
    request: UpstreamRequest,
  ): Promise<UpstreamOutcome<Result>> {
    const { server, tool } = operation;
    const isWrite = tool?.effect === 'write';
    const mayRetry = tool !== undefined && !isNonIdempotentWrite(tool) && server.available;
    const retries = mayRetry ? (request.task?.opened.max_retries ?? RETRIES_OUTSIDE_A_TASK) : 0;
    const longestMs = Math.max(server.config.max_duration, tool?.settings.timeout ?? server.config.timeout);
    const deadline = performance.now() + Math.min(request.timeoutMs ?? Infinity, longestMs);
    // What an earlier attempt of a write did to the world is not undone by a later one that fails.
    let earlierWrite: UpstreamOutcome<Result> | undefined;
    let mayHaveWritten = false;
    let fault: ServerFault | undefined;

    for (let attempts = 1; ; attempts++) {
      let outcome: UpstreamOutcome<Result>;
      const earlierFault = fault;
      fault = undefined;
      // The server itself holds a first attempt to `max_duration`.
      const limitMs = attempts === 1 ? request.timeoutMs : Math.max(1, deadline - performance.now());
      try {
        const result = await operation.send(this.#contextFor(operation, request, limitMs));
        outcome = this.#filter(operation, result);
        if (outcome.status !== 'invalid_output') return { attempts, ...outcome };
        if (isWrite) earlierWrite = outcome;
      } catch (error) {
        fault = asFault(operation, error);
        mayHaveWritten ||= isWrite && fault.details.mayHaveRun;
        // An attempt that had only the rest of the time says less of the cause than the one before it.
        const cause = earlierFault && !isWrite && deadline - performance.now() < 2 ? earlierFault : fault;
        outcome = earlierWrite ?? this.#failure(operation, cause, mayHaveWritten);
        if (outcome.refusal?.login) outcome.refusal = await this.#withLink(outcome.refusal, server, request);
      }
      const isRetried = attempts <= retries && (await waitToRetry(request, attempts, deadline, fault));
      if (!isRetried) return { attempts, ...outcome };
    }
  }

  /** Readies a server that takes a sign-in for a user's requests. Gives the refusal that they would meet, if any. */
  async prepare(server: Server, request: UpstreamRequest): Promise<RefusalRecord | undefined> {
    const send = ({ userId }: SendContext): Promise<object> => server.prepare(userId).then(() => ({}));
    return (await this.send({ server, send }, request)).refusal;
  }

  /** A user is given a link. A shared sign-in is an operator's to make, as the message says. */
  async #withLink(refusal: RefusalRecord, { credentials }: Server, request: UpstreamRequest): Promise<RefusalRecord> {
    const userId = request.task?.userId ?? request.userId;
    if (!credentials.login?.perUser || userId === undefined) return refusal;
    const url = await this.#logins.linkFor(request.caller, credentials.login, userId).catch(() => undefined);
    const hint = 'Give the user the sign-in link, and make this call again once they have signed in.';
    return url ? { ...refusal, hint, login: { ...refusal.login, server: credentials.login.server, url } } : refusal;
  }

  #contextFor({ server, tool }: UpstreamOperation<object>, request: UpstreamRequest, limitMs?: number): SendContext {
    const { caller, task, signal, peer, idempotencyKey, beforeSend } = request;
    const userId = task?.userId ?? request.userId;
    return {
      credentials: server.credentials.forUser(userId),
      userId,
      owner: ownerOf(caller, userId),
      task,
      signal,
      // Cutting such a write off would leave its outcome unknown, while letting it end leaves an answer for a retry.
      runsToItsEnd: tool && isNonIdempotentWrite(tool),
      peer: peer && this.#masks.peerFor(peer, { key: caller.key, userId, server: server.name }, tool),
      idempotencyKey,
      traceId: caller.traceId,
      traceparent: request.traceparent ?? caller.traceparent,
      timeoutMs: tool?.settings.timeout,
      limitMs,
      beforeSend,
    };
  }

  #filter<Result extends object>(operation: UpstreamOperation<Result>, result: Result): UpstreamOutcome<Result> {
    let outcome: UpstreamOutcome<Result> = { status: 'success', result };
    for (const filter of this.#resultFilters) outcome = filter(outcome, operation);
    return outcome;
  }

  #failure<Result extends object>(
    operation: UpstreamOperation<Result>,
    fault: ServerFault,
    mayHaveWritten: boolean,
  ): UpstreamOutcome<Result> {
    const refusal = refusalOf(fault).toRecord();
    if (!mayHaveWritten) return { status: 'failed', refusal, rpcError: fault.details.rpcError };
    // An error that comes after a timeout may be about the cancellation, so only a result settles the outcome.
    const late = fault.details.late?.then((result) =>
      result && !result.isError ? this.#filter(operation, result as Result) : undefined,
    );
    return { status: 'unknown', refusal, late };
  }
}

function asFault({ server, tool }: UpstreamOperation<object>, error: unknown): ServerFault {
  if (error instanceof ServerFault) return error;
  const message = `${(tool ?? server).name} failed: ${messageOf(error)}`;
  return new ServerFault('server_failed', message, { mayHaveRun: true, transient: false });
}

/** Backs off before another attempt. Gives false if there should be none. Without a `fault`, the output was invalid. */
async function waitToRetry(
  { signal, beforeSend }: UpstreamRequest,
  attempts: number,
  deadline: number,
  fault: ServerFault | undefined,
): Promise<boolean> {
  if (fault && !fault.details.transient) return false;
  const waitMs = Math.max(fault?.details.retryAfterMs ?? 0, backoff(attempts, BACKOFF));
  if (waitMs > BACKOFF.mostMs || performance.now() + waitMs >= deadline) return false;
  return (await pause(waitMs, signal)) && !(await beforeSend?.(true));
}
