import type { Intake } from '../../infra/servers/intake.ts';
import type { Store } from '../../infra/store/store.ts';
import { fingerprint } from '../../lib/ids.ts';
import { InFlightMap } from '../../lib/in-flight-map.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import type { JournalDecision, Journals } from '../journal/journals.ts';
import { markUntrusted } from '../journal/mark-untrusted.ts';
import type { RerunAfter } from '../journal/transaction.ts';
import type { CallEnd, Cause } from '../state/events.ts';
import { fingerprintField } from '../state/fingerprint.ts';
import { isUntrusted } from '../tools/trust.ts';
import { returnShares, takeShares } from '../state/shares.ts';
import type { TotalRates } from './checks/rate.ts';
import type { ToolFallbacks } from './fallbacks.ts';
import { fencingCheck } from './fencing.ts';
import { sendsOn } from './masking/arguments.ts';
import { toolCall } from './operations.ts';
import type { Dispatch, Outcomes } from './outcomes.ts';
import type { Recipient } from './recipient.ts';
import { traceCall, type Tracer } from './tracing.ts';
import type { Answer, CheckContext } from './types.ts';
import type { Upstream } from './upstream.ts';

interface DispatcherDeps {
  processId: string;
  store: Store;
  journals: Journals;
  upstream: Upstream;
  intake: Intake;
  totalRates: TotalRates;
  tracer?: Tracer;
}

/** Whether the pipeline wants the call sent, as against having answered it or having to wait. */
function isAdmitted(verdict: CheckContext | Answer | RerunAfter): verdict is CheckContext {
  return 'tool' in verdict;
}

/** Carries out the calls that the pipeline admits: it records the start, sends the call and records the outcome. */
export class Dispatcher {
  readonly #deps: DispatcherDeps;
  readonly #outcomes: Outcomes;
  readonly #fallbacks: ToolFallbacks;
  readonly #inFlight = new InFlightMap<Promise<unknown>>();
  #dispatches = 0;

  constructor(deps: DispatcherDeps, outcomes: Outcomes, fallbacks: ToolFallbacks) {
    this.#deps = deps;
    this.#outcomes = outcomes;
    this.#fallbacks = fallbacks;
  }

  /**
   * Runs `admit` in a journal transaction. If it admits the call, the start is recorded in the same append, and the
   * call is sent once that is stored.
   */
  async run(journalId: string, cause: Cause, admit: JournalDecision<CheckContext | Answer>): Promise<Answer> {
    // The decision may run several times. This is what its last run started, which is needed even if the append fails.
    let dispatch: Dispatch | undefined;
    let admitted;
    const decidedAt = performance.now();
    try {
      admitted = await this.#deps.journals.decide(journalId, cause, (tx) => {
        const verdict = admit(tx);
        dispatch = isAdmitted(verdict) ? this.#start(verdict) : undefined;
        return verdict;
      });
    } catch (error) {
      // The start may have been stored even though the store failed. If so, the journal must learn that nothing was
      // sent.
      const refusal = refuse('store_unavailable', 'The store failed before this call was sent.').toRecord();
      if (dispatch)
        this.#outcomes.recordLater(dispatch, { status: dispatch.start.resends ? 'unknown' : 'failed', refusal });
      throw error;
    }
    if (!isAdmitted(admitted)) return admitted;
    const sending = this.#send(admitted, dispatch as Dispatch, decidedAt);
    const key = this.#inFlight.add(sending);
    try {
      return await sending;
    } finally {
      this.#inFlight.delete(key);
    }
  }

  /** Resolves once every call that has been sent has ended and been recorded. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.#inFlight.values());
    await this.#outcomes.idle();
  }

  #start(context: CheckContext): Dispatch {
    const { tx, caller, request, callId, task, tool, identity, taskRepeatOf, resends, approved } = context;
    const { charges } = context;
    // A call that is sent again takes its shares anew, so that they count from now.
    if (resends) tx.changes.push(...returnShares(resends.start));
    const { seq, data: start } = tx.record(
      'call.started',
      {
        // The fields are spelled out, since an object that starts with a spread is slow to build and large to keep.
        tool_call_id: callId,
        tool: tool.name,
        args: request.args,
        user_id: task ? undefined : request.userId,
        server: tool.server.name,
        version: tool.version,
        effect: tool.effect,
        idempotent: tool.idempotent,
        ...fingerprintField(identity.fingerprint),
        identity: identity.fields && identity.digest,
        repeats: taskRepeatOf,
        requested: (resends?.start ?? approved?.opened)?.requested,
        process: this.#deps.processId,
        // With `process`, this number tells one sending of the call from another.
        dispatch: ++this.#dispatches,
        approval_id: approved?.id,
        resends: resends?.seq,
        shares: charges?.map(({ share }) => share),
      },
      caller,
    );
    if (charges) tx.changes.push(...takeShares(start, tx.now, charges));
    context.onRecorded?.();
    // A server can speak before its result, in progress reports and questions, so the task is marked now.
    if (isUntrusted(tool)) markUntrusted(tx, [tool.name]);
    // A read that sends no data on changes nothing, so its start can wait for the sync of its end.
    tx.syncsLater = tool.effect === 'read' && !sendsOn(tool) && tx.events.length === 1;
    this.#deps.totalRates.count(tool, tx.now);
    // The outcome is recorded without the run's lease, so that it is stored even if the run is stopped meanwhile.
    const cause = caller.lease ? { ...caller, lease: undefined } : caller;
    return { journalId: tx.state.id, seq: resends?.seq ?? seq, start, cause };
  }

  async #send(context: CheckContext, dispatch: Dispatch, decidedAt: number): Promise<Answer> {
    const { caller, request, task, tool, callId, recipient, approved } = context;
    const began = performance.now();
    const elapsed = (): number => Math.round((performance.now() - began) * 100) / 100;
    const { tracer } = this.#deps;
    const span = tracer && traceCall(tracer, caller, dispatch.journalId, dispatch.start);
    request.client?.onSent?.({ journalId: dispatch.journalId, callId });
    const sent = await this.#deps.upstream.send(toolCall(tool, request.args), {
      caller,
      task,
      userId: request.userId,
      signal: request.signal,
      peer: request.peer,
      timeoutMs: request.timeoutMs,
      idempotencyKey: fingerprint(dispatch.journalId, callId),
      traceparent: span?.traceparent,
      beforeSend: fencingCheck(this.#deps, dispatch, caller, decidedAt),
    });
    span?.end(sent);
    // The answer to an approval goes to the person who gave it, and is still owed to the caller.
    const answer = this.#record(
      dispatch,
      this.#withFallback(context, sent),
      elapsed(),
      approved ? undefined : recipient,
    );
    void sent.late
      ?.then(async (outcome) => {
        await answer.catch(() => {});
        if (outcome) await this.#record(dispatch, outcome, elapsed());
      })
      // If the store is down, `Outcomes` records the result later, and the caller has already been answered.
      .catch(() => {});
    return answer;
  }

  #record(dispatch: Dispatch, outcome: CallEnd, durationMs: number, recipient?: Recipient): Promise<Answer> {
    return this.#deps.intake.record(outcome.result, () =>
      this.#outcomes.record(dispatch, outcome, durationMs, recipient),
    );
  }

  #withFallback({ tool, identity, resends }: CheckContext, sent: CallEnd): CallEnd {
    if (sent.status === 'success' && sent.result) this.#fallbacks.remember(tool, identity.fingerprint, sent.result);
    // If a resend never reaches the server, the outcome of the first sending is still unknown.
    if (resends && sent.status === 'failed') return { ...sent, status: 'unknown' };
    const changedNothing = sent.status === 'failed' || (sent.status === 'invalid_output' && tool.effect === 'read');
    const isServerFailure = sent.refusal !== undefined && Refusal.from(sent.refusal).status >= 500;
    const fallback = changedNothing && isServerFailure && this.#fallbacks.answerFor(tool, identity.fingerprint);
    if (!fallback || !sent.refusal) return sent;
    return { ...sent, status: 'degraded', result: fallback.result, refusal: { ...sent.refusal, hint: fallback.note } };
  }
}
