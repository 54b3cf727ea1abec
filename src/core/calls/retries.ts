import { refuse } from '../../lib/refusal.ts';
import type { Journals } from '../journal/journals.ts';
import { type JournalTransaction, RerunAfter } from '../journal/transaction.ts';
import { type Call, isAnsweredWrite, wouldWriteTwice } from '../state/calls.ts';
import type { CallIdentity } from '../state/identity.ts';
import { entryFor, latestLike, type LedgerEntry, sentCallOf, storedAnswer } from './ledger.ts';
import type { Receipts } from './receipts.ts';
import type { Recipient } from './recipient.ts';
import { asRepeat } from './results.ts';
import { RetrySearch } from './retry-search.ts';
import type { Answer, CallContext } from './types.ts';

/** Outside a task, a lost answer is kept for a retry this long. */
const OUTSIDE_A_TASK_MS = 10 * 60_000;

/** An answer, something to wait for first, or nothing if no answer is owed and the call must go through the checks. */
type Owed = Answer | RerunAfter | undefined;

/** What a retry's own task knows, when its first call is in another task. */
export interface OtherTask {
  /** Whether the retry's task has made another write since the first call. */
  hasWrittenSince: boolean;
  /** Whether the retry's task was told before that the first call is held. */
  wasToldToWait: boolean;
}

/** Gives a retry the answer of its first call, if that is still running or held, or if its answer was lost. */
export class Retries {
  readonly #journals: Journals;
  readonly #receipts: Receipts;
  readonly #processId: string;

  constructor(journals: Journals, receipts: Receipts, processId: string) {
    this.#journals = journals;
    this.#receipts = receipts;
    this.#processId = processId;
  }

  /** Answers a call whose id the journal knows. */
  byId(tx: JournalTransaction, entry: LedgerEntry, context: CallContext): Answer | RerunAfter {
    const { joined } = entry;
    if (!joined?.first_in) return this.handOver(tx, entry, context.recipient);
    return new RerunAfter(
      this.#decideIn(joined.first_in, context, (first) => {
        const original = first.state.erased ? undefined : entryFor(first.state, joined.repeat_of);
        if (original) return this.handOver(first, original, context.recipient);
        const message = 'This call was answered from an earlier one, whose journal has since been removed.';
        return refuse('not_found', message, { tool_call_id: joined.repeat_of, outcome: 'unknown' });
      }),
    );
  }

  /** Answers a call from the same call in its own journal, if that owes it an answer. */
  byIdentity(tx: JournalTransaction, context: CallContext, identity: CallIdentity): Owed {
    const entry = latestLike(tx.state, identity);
    if (!entry) return;
    const call = sentCallOf(entry);
    // Even a deliberate repeat joins an open approval, so that nobody is asked the same question twice.
    if (context.deliberate && (call || entry.approval?.decision)) return;
    const isOutdated = !!call && tx.state.calls.hasWriteAfter(call);
    const retriesTaskRepeat = context.taskRepeatOf !== undefined && call?.start.repeats === context.taskRepeatOf;
    if (retriesTaskRepeat && !isOutdated) return this.handOver(tx, entry, context.recipient);
    return this.#answerIfOwed(tx, entry, context, isOutdated);
  }

  /** Asks the journal of an earlier call outside any task. An answer is left in the request's `RetrySearch`. */
  askDirectCall(journalId: string, context: CallContext, identity: CallIdentity): Promise<void> {
    return this.#decideIn(journalId, context, (tx) => {
      const entry = latestLike(tx.state, identity);
      if (!entry || tx.state.erased) return;
      const endedAt = entry.call?.end?.at ?? tx.now;
      const isOutdated = !entry.approval && tx.now - endedAt > OUTSIDE_A_TASK_MS;
      return this.#ifUnknown(tx, entry) ?? this.#answerIfOwed(tx, entry, context, isOutdated);
    });
  }

  /** Asks another task on the subject. An answer is left in the request's `RetrySearch`. */
  askOtherTask(journalId: string, context: CallContext, identity: CallIdentity, own: OtherTask): Promise<void> {
    return this.#decideIn(journalId, context, (tx) => {
      if (tx.state.erased) return;
      const entry = latestLike(tx.state, identity);
      const call = entry && sentCallOf(entry);
      if (call) {
        const isOutdated = own.hasWrittenSince || tx.state.calls.hasWriteAfter(call);
        return this.#ifUnknown(tx, entry) ?? this.#answerIfOwed(tx, entry, context, isOutdated);
      }
      // How an approval ended concerns only its own task, but a rejection also stands for a task that waited on it.
      const approval = tx.state.approvals.withIdentity(identity).at(-1);
      const applies = !approval?.decision || (approval.decision.verdict === 'reject' && own.wasToldToWait);
      return approval && applies ? storedAnswer(this.#journals, tx, { approval }) : undefined;
    });
  }

  /** Gives the stored answer. If the recipient is still listening, it records that the answer is no longer owed. */
  handOver(tx: JournalTransaction, entry: LedgerEntry, recipient: Recipient): Answer | RerunAfter {
    const call = sentCallOf(entry);
    if (call?.status === 'running') recipient.waitsFor(call);
    const answer = storedAnswer(this.#journals, tx, entry);
    if (answer instanceof RerunAfter && recipient.hasLeft)
      throw refuse('cancelled', 'The caller stopped waiting for a call that is still running.', { outcome: 'unknown' });
    if (answer instanceof RerunAfter || !recipient.isLikelyToReceive) return answer;

    const { approval } = entry;
    if (approval?.decision && !approval.collected) tx.record('approval.repeated', { approval_id: approval.id });
    if (call?.undelivered) {
      const { tool_call_id, tool } = call.start;
      tx.record('call.delivered', { call: call.seq, tool_call_id, tool, process: this.#processId });
      recipient.receiptFor = call;
    }
    return answer;
  }

  async #decideIn(journalId: string, context: CallContext, decision: (tx: JournalTransaction) => Owed): Promise<void> {
    // The cause leaves out a run's lease, which is good only for the run's own journal.
    const { actor, traceId, traceparent } = context.caller;
    const answer = await this.#journals.decide(journalId, { actor, traceId, traceparent }, decision);
    if (answer) RetrySearch.of(context).joined = { answer: asRepeat(answer), journalId };
  }

  /** An unknown outcome is answered at once. Left to the checks, it could be settled as done before they look. */
  #ifUnknown(tx: JournalTransaction, entry: LedgerEntry): Owed {
    const call = sentCallOf(entry);
    return call?.status === 'unknown' && wouldWriteTwice(call) ? storedAnswer(this.#journals, tx, entry) : undefined;
  }

  /**
   * Whether a call with no known id is owed the answer of the same, earlier call. The first row that fits decides.
   *
   * | The earlier call                                        | The new one                         |
   * | ------------------------------------------------------- | ----------------------------------- |
   * | is held or running                                      | is given its answer                 |
   * | was not held, and changed nothing or is safe to repeat  | goes through the checks             |
   * | was still running when the new one arrived              | is given its answer                 |
   * | `isOutdated`, by a later write or by its age            | goes through the checks             |
   * | has an answer that never reached its caller             | is given its answer                 |
   * | has an answer that may yet turn out to be lost          | waits to find out, and asks again   |
   * | has an answer that was delivered                        | goes through the checks             |
   */
  #answerIfOwed(tx: JournalTransaction, entry: LedgerEntry, context: CallContext, isOutdated: boolean): Owed {
    const { recipient } = context;
    const call = sentCallOf(entry);
    const search = RetrySearch.of(context);
    if (call?.status === 'running') search.awaited.add(call);
    if (!call || call.status === 'running') return this.handOver(tx, entry, recipient);
    if (!entry.approval && !isAnsweredWrite(call)) return;

    const arrivedWhileItRan = search.awaited.has(call) || recipient.arrivedAt < (call.end?.at ?? 0);
    const isLost = call.undelivered || entry.approval !== undefined;
    if (arrivedWhileItRan || (isLost && !isOutdated)) return this.handOver(tx, entry, recipient);
    if (!isOutdated && !search.receiptKnown.has(call)) return new RerunAfter(this.#awaitReceipt(call, search));
  }

  /** If it stays open for too long whether the answer arrived, the retry is treated as one that waited for the call. */
  async #awaitReceipt(call: Call, search: RetrySearch): Promise<void> {
    const isKnown = await this.#receipts.awaitKnown(call);
    (isKnown ? search.receiptKnown : search.awaited).add(call);
  }
}
