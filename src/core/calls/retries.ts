import { Refusal, refuse } from '../../lib/refusal.ts';
import type { Journals } from '../journal/journals.ts';
import { RetryWhen, type JournalTransaction } from '../journal/transaction.ts';
import { type Call, isAnsweredWrite, isUnrepeatable } from '../state/calls.ts';
import type { Identity } from '../state/identity.ts';
import { type LedgerEntry, entryFor, latestLike, sentCallOf, storedAnswer } from './ledger.ts';
import type { Receipts } from './receipts.ts';
import { asRepeat } from './results.ts';
import type { Answer, CallContext } from './types.ts';

/** Outside a task, a lost answer is kept for a retry this long. */
const OUTSIDE_A_TASK_MS = 10 * 60_000;

/** An answer that another journal gave to a retry. */
export interface Joined {
  answer: Answer;
  journalId: string;
}

/** What one request has found out about the calls that it may be a retry of. It lasts over the passes of a decision. */
export class RetrySearch {
  /** The calls whose answers it is owed, since it came while they ran. */
  readonly awaited = new Set<string>();
  /** The calls of which it is known whether their answers were lost. */
  readonly settled = new Set<string>();
  /** The calls in other journals that turned out to owe it nothing. */
  readonly dismissed = new Set<string>();
  joined: Joined | undefined;

  static of({ memo }: Pick<CallContext, 'memo'>): RetrySearch {
    if (!memo.has(RetrySearch)) memo.set(RetrySearch, new RetrySearch());
    return memo.get(RetrySearch) as RetrySearch;
  }

  static joinedBy({ memo }: CallContext): Joined | undefined {
    return (memo.get(RetrySearch) as RetrySearch | undefined)?.joined;
  }
}

export function callKey({ journalId, seq }: { journalId: string; seq: number }): string {
  return `${journalId} ${seq}`;
}

/** How a retry stands to a first call in another task. */
export interface OtherTask {
  /** Whether the retry's task has written since. */
  overtaken: boolean;
  /** Whether the retry's task was told before that the first call is held. */
  wasToldToWait: boolean;
}

/** Gives a retry the answer of its first call, if that is still running or held, or if its answer was lost. */
export class Retries {
  readonly journals: Journals;
  readonly #receipts: Receipts;
  readonly #processId: string;

  constructor(journals: Journals, receipts: Receipts, processId: string) {
    this.journals = journals;
    this.#receipts = receipts;
    this.#processId = processId;
  }

  /** Answers a call whose id the journal knows. */
  byId(tx: JournalTransaction, entry: LedgerEntry, context: CallContext): Answer | RetryWhen {
    const { first_in: journalId, repeat_of: callId = '' } = entry.joined ?? {};
    if (!journalId) return this.#handOver(tx, entry, context);
    return this.#decideIn(journalId, context, (other) => this.#handOver(other, entryFor(other.state, callId), context));
  }

  /** Answers a call from the same one in its own journal, if that owes it an answer. */
  byIdentity(tx: JournalTransaction, context: CallContext, identity: Identity): Answer | RetryWhen | undefined {
    const entry = latestLike(tx.state, identity);
    if (!entry) return;
    const call = sentCallOf(entry);
    // Even a deliberate repeat joins an open approval, so that nobody is asked the same question twice.
    if (context.deliberate && (call || entry.approval?.decision)) return;
    const overtaken = !!call && tx.state.calls.hasWriteAfter(call);
    if (call && !overtaken && context.repeats !== undefined && call.start.repeats === context.repeats)
      return this.#handOver(tx, entry, context);
    return this.#answerIfOwed(tx, entry, context, overtaken);
  }

  /** Asks the journal of a first call. Afterwards the request's notes hold either its answer, or `key` as dismissed. */
  inJournal(
    journalId: string,
    key: string,
    context: CallContext,
    identity: Identity,
    otherTask?: OtherTask,
  ): RetryWhen {
    const asking = this.#decideIn(journalId, context, (tx) => {
      const entry = latestLike(tx.state, identity);
      const call = entry && sentCallOf(entry);
      // Left to the checks, an unknown outcome could be settled as done before they look.
      if (call?.status === 'unknown' && isUnrepeatable(call)) return storedAnswer(this.journals, tx, entry);
      if (!otherTask) {
        const lapsed = !entry?.approval && tx.now - (call?.end?.at ?? tx.now) > OUTSIDE_A_TASK_MS;
        return entry && this.#answerIfOwed(tx, entry, context, lapsed);
      }
      if (call)
        return this.#answerIfOwed(tx, entry, context, otherTask.overtaken || tx.state.calls.hasWriteAfter(call));
      // What ended another task's approval is news for that task. A rejection also stands for a task that waited on it.
      const approval = tx.state.approvals.like(identity).at(-1);
      const counts = !approval?.decision || (approval.decision.verdict === 'reject' && otherTask.wasToldToWait);
      return approval && counts ? storedAnswer(this.journals, tx, { approval }) : undefined;
    });
    return new RetryWhen(asking.ready.then(() => void RetrySearch.of(context).dismissed.add(key)));
  }

  #decideIn(
    journalId: string,
    context: CallContext,
    decision: (tx: JournalTransaction) => Answer | RetryWhen | undefined,
  ): RetryWhen {
    // A run's lease is good only for its own journal.
    const { actor, traceId, traceparent } = context.caller;
    const asking = this.journals.decide(journalId, { actor, traceId, traceparent }, (tx) =>
      tx.state.erased ? undefined : decision(tx),
    );
    return new RetryWhen(
      asking.then(
        (answer) => void (answer && (RetrySearch.of(context).joined = { answer: asRepeat(answer), journalId })),
      ),
    );
  }

  /** An answer that is `outdated` is owed only to a retry that came while its call ran. */
  #answerIfOwed(
    tx: JournalTransaction,
    entry: LedgerEntry,
    context: CallContext,
    outdated: boolean,
  ): Answer | RetryWhen | undefined {
    const call = sentCallOf(entry);
    const search = RetrySearch.of(context);
    if (call?.status === 'running') search.awaited.add(callKey(call));
    else if (call) {
      if (!entry.approval && !isAnsweredWrite(call)) return;
      const cameWhileItRan = search.awaited.has(callKey(call)) || context.recipient.arrivedAt < (call.end?.at ?? 0);
      if (!cameWhileItRan) {
        if (outdated) return;
        if (!entry.approval && !call.undelivered) return this.#untilSettled(call, search);
      }
    }
    return this.#handOver(tx, entry, context);
  }

  /** An answer that has only just been stored may yet turn out to be lost. If that stays open, it counts as lost. */
  #untilSettled(call: Call, { settled, awaited }: RetrySearch): RetryWhen | undefined {
    if (settled.has(callKey(call))) return;
    return new RetryWhen(
      this.#receipts.settled(call).then((known) => void (known ? settled : awaited).add(callKey(call))),
    );
  }

  /** Gives the stored answer, and records that it is no longer owed. */
  #handOver(tx: JournalTransaction, entry: LedgerEntry = {}, { recipient }: CallContext): Answer | RetryWhen {
    const answer = storedAnswer(this.journals, tx, entry);
    if (answer instanceof RetryWhen && recipient.hasLeft)
      throw refuse('cancelled', 'The caller stopped waiting for a call that is still running.', { outcome: 'unknown' });
    if (answer instanceof RetryWhen || !recipient.isListening) return answer;
    const [{ approval }, call] = [entry, sentCallOf(entry)];
    if (approval?.decision && !approval.collected) tx.record('approval.repeated', { approval_id: approval.id });
    if (call?.undelivered) {
      const { tool_call_id, tool } = call.start;
      tx.record('call.delivered', { call: call.seq, tool_call_id, tool, process: this.#processId });
      recipient.receiptFor = call;
    }
    return answer;
  }
}

/** The id of the call that an answer is about. */
export function callIdIn(answer: Answer): string {
  return answer instanceof Refusal ? String(answer.details.tool_call_id) : answer.callId;
}
