import { Cancellation } from '../../lib/cancellation.ts';
import { within } from '../../lib/delays.ts';
import type { Credentials, Peer, RequestContext, ToolResult } from '../../lib/mcp/connection.ts';
import { LATE_RESULT_MS } from '../../lib/mcp/results.ts';
import { formatDuration } from '../../lib/time.ts';
import { ServerFault } from './fault.ts';
import type { Intake } from './intake.ts';

/**
 * One request on its way, under an idle timeout and an overall limit. It is also the context that the connection sees.
 * Its peer is made on first use, since most requests need none.
 */
export class InFlightRequest<T> implements RequestContext {
  readonly userId?: string;
  readonly credentials?: Credentials;
  readonly runsToItsEnd?: boolean;
  readonly idempotencyKey?: string;
  readonly traceId?: string;
  readonly traceparent?: string;
  readonly owner?: string;
  readonly signal = new Cancellation();
  /** Why it was aborted, if it was. */
  abortReason?: 'cancelled' | 'silent' | 'overdue';
  readonly #server: string;
  readonly #intake: Intake;
  readonly #caller: RequestContext;
  readonly #idleMs: number;
  readonly #limitMs: number;
  readonly #startedAt = performance.now();
  #activeAt = this.#startedAt;
  #questions = 0;
  #timer?: NodeJS.Timeout;
  #peer?: Peer;
  #reply!: Promise<T>;
  #reject!: (fault: unknown) => void;

  constructor(server: string, intake: Intake, caller: RequestContext, idleMs: number, limitMs: number) {
    this.userId = caller.userId;
    this.credentials = caller.credentials;
    this.runsToItsEnd = caller.runsToItsEnd;
    this.idempotencyKey = caller.idempotencyKey;
    this.traceId = caller.traceId;
    this.traceparent = caller.traceparent;
    this.owner = caller.owner;
    this.#server = server;
    this.#intake = intake;
    this.#caller = caller;
    this.#idleMs = idleMs;
    this.#limitMs = limitMs;
  }

  get task(): RequestContext['task'] {
    return this.#caller.task;
  }

  /** The caller's peer. While it has a question to answer, the server is not idle. */
  get peer(): Peer | undefined {
    const { peer } = this.#caller;
    if (!peer) return undefined;
    return (this.#peer ??= {
      capabilities: peer.capabilities,
      logLevel: peer.logLevel,
      notify: (method, params) => {
        if (!this.abortReason) peer.notify(method, params);
      },
      ask: async (requests) => {
        this.#questions++;
        try {
          return await peer.ask(requests);
        } finally {
          this.#questions--;
          this.onActivity();
        }
      },
    });
  }

  readonly onActivity = (): void => {
    this.#activeAt = performance.now();
    this.#caller.onActivity?.();
  };

  /** Settles as `reply` does, unless the caller cancels or time runs out first. */
  watch(reply: Promise<T>): Promise<T> {
    this.#reply = reply;
    this.#timer = setTimeout(this.#checkTime, Math.min(this.#idleMs, this.#limitMs));
    if (!this.#caller.runsToItsEnd) this.#caller.signal?.addEventListener('abort', this.#cancel);
    return new Promise((resolve, reject) => {
      this.#reject = reject;
      reply.then(
        (result) => this.#settle() && resolve(result),
        (error: Error) => this.#settle() && reject(error),
      );
    });
  }

  /** Stops watching, and says whether anyone still waits. */
  #settle(): boolean {
    clearTimeout(this.#timer);
    this.#caller.signal?.removeEventListener('abort', this.#cancel);
    return !this.abortReason;
  }

  readonly #cancel = (): void => this.#abort('cancelled', `The request to ${this.#server} was cancelled.`);

  readonly #checkTime = (): void => {
    const now = performance.now();
    const activeAt = Math.max(this.#activeAt, this.#intake.heldBackUntil(this.#server));
    const idleLeft = this.#idleMs - (this.#questions > 0 ? 0 : now - activeAt);
    const left = this.#limitMs - (now - this.#startedAt);
    if (idleLeft < 1) this.#abort('silent', `${this.#server} did not answer within ${formatDuration(this.#idleMs)}.`);
    else if (left < 1)
      this.#abort('overdue', `${this.#server} did not finish within ${formatDuration(this.#limitMs)}.`);
    else this.#timer = setTimeout(this.#checkTime, Math.ceil(Math.min(idleLeft, left)));
  };

  #abort(why: 'cancelled' | 'silent' | 'overdue', message: string): void {
    this.#settle();
    this.abortReason = why;
    this.signal.abort();
    let mayHaveRun = true;
    const result = (this.#reply as Promise<ToolResult>).catch((error: unknown) => {
      mayHaveRun = !(error instanceof ServerFault) || error.details.mayHaveRun;
      return undefined;
    });
    // The fault waits one turn of the event loop, in which a connection that has sent nothing reports so.
    setImmediate(() => {
      const details = { mayHaveRun, transient: why === 'silent', late: within(LATE_RESULT_MS, result, { ref: false }) };
      this.#reject(new ServerFault(why === 'cancelled' ? why : 'timeout', message, details));
    });
  }
}
