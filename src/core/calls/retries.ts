import { Refusal, refuse } from '../../lib/refusal.ts';
import type { Journals } from '../journal/journals.ts';
import { RetryWhen, type JournalTransaction } from '../journal/transaction.ts';
import { type Call, isAnsweredWrite, isUnrepeatable } from '../state/calls.ts';
import type { Identity } from '../state/identity.ts';
import { type Entry, entryFor, latestLike, sendingOf, storedAnswer } from './ledger.ts';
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
export class RetryNotes {
  /** The calls whose answers it is owed, since it came while they ran. */
  readonly awaited = new Set<string>();
  /** The calls of which it is known whether their answers were lost. */
  readonly settled = new Set<string>();
  /** The calls in other journals that turned out to owe it nothing. */
  readonly dismissed = new Set<string>();
  joined: Joined | undefined;

  static of({ memo }: Pick<CallContext, 'memo'>): RetryNotes {
    if (!memo.has(RetryNotes)) memo.set(RetryNotes, new RetryNotes());
    return memo.get(RetryNotes) as RetryNotes;
  }

  static joinedBy({ memo }: CallContext): Joined | undefined {
    return (memo.get(RetryNotes) as RetryNotes | undefined)?.joined;
  }
}

export function noteKey({ journalId, seq }: { journalId: string; seq: number }): string {
  return `${journalId} ${seq}`;
}

/** How a retry stands to a first call in another task. */
export interface Elsewhere {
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
  byId(tx: JournalTransaction, entry: Entry, passage: CallContext): Answer | RetryWhen {
    const { first_in: journalId, repeat_of: callId = '' } = entry.joined ?? {};
    if (!journalId) return this.#handOver(tx, entry, passage);
    return this.#ask(journalId, passage, (other) => this.#handOver(other, entryFor(other.state, callId), passage));
  }

  /** Answers a call from the same one in its own journal, if that owes it an answer. */
  byIdentity(tx: JournalTransaction, passage: CallContext, identity: Identity): Answer | RetryWhen | undefined {
    const entry = latestLike(tx.state, identity);
    if (!entry) return;
    const call = sendingOf(entry);
    // Even a deliberate repeat joins an open approval, so that nobody is asked the same question twice.
    if (passage.deliberate && (call || entry.approval?.decision)) return;
    const overtaken = !!call && tx.state.calls.hasWriteAfter(call);
    if (call && !overtaken && passage.repeats !== undefined && call.start.repeats === passage.repeats)
      return this.#handOver(tx, entry, passage);
    return this.#ifOwed(tx, entry, passage, overtaken);
  }

  /** Asks the journal of a first call. Afterwards the request's notes hold either its answer, or `key` as dismissed. */
  inJournal(
    journalId: string,
    key: string,
    passage: CallContext,
    identity: Identity,
    elsewhere?: Elsewhere,
  ): RetryWhen {
    const asking = this.#ask(journalId, passage, (tx) => {
      const entry = latestLike(tx.state, identity);
      const call = entry && sendingOf(entry);
      // Left to the checks, an unknown outcome could be settled as done before they look.
      if (call?.status === 'unknown' && isUnrepeatable(call)) return storedAnswer(this.journals, tx, entry);
      if (!elsewhere) {
        const lapsed = !entry?.approval && tx.now - (call?.end?.at ?? tx.now) > OUTSIDE_A_TASK_MS;
        return entry && this.#ifOwed(tx, entry, passage, lapsed);
      }
      if (call) return this.#ifOwed(tx, entry, passage, elsewhere.overtaken || tx.state.calls.hasWriteAfter(call));
      // What ended another task's approval is news for that task. A rejection also stands for a task that waited on it.
      const approval = tx.state.approvals.like(identity).at(-1);
      const counts = !approval?.decision || (approval.decision.verdict === 'reject' && elsewhere.wasToldToWait);
      return approval && counts ? storedAnswer(this.journals, tx, { approval }) : undefined;
    });
    return new RetryWhen(asking.ready.then(() => void RetryNotes.of(passage).dismissed.add(key)));
  }

  #ask(
    journalId: string,
    passage: CallContext,
    decision: (tx: JournalTransaction) => Answer | RetryWhen | undefined,
  ): RetryWhen {
    // A run's lease is good only for its own journal.
    const { actor, traceId, traceparent } = passage.caller;
    const asking = this.journals.decide(journalId, { actor, traceId, traceparent }, (tx) =>
      tx.state.erased ? undefined : decision(tx),
    );
    return new RetryWhen(
      asking.then(
        (answer) => void (answer && (RetryNotes.of(passage).joined = { answer: asRepeat(answer), journalId })),
      ),
    );
  }

  /** An answer that is `outdated` is owed only to a retry that came while its call ran. */
  #ifOwed(
    tx: JournalTransaction,
    entry: Entry,
    passage: CallContext,
    outdated: boolean,
  ): Answer | RetryWhen | undefined {
    const call = sendingOf(entry);
    const notes = RetryNotes.of(passage);
    if (call?.status === 'running') notes.awaited.add(noteKey(call));
    else if (call) {
      if (!entry.approval && !isAnsweredWrite(call)) return;
      const cameWhileItRan = notes.awaited.has(noteKey(call)) || passage.recipient.arrivedAt < (call.end?.at ?? 0);
      if (!cameWhileItRan) {
        if (outdated) return;
        if (!entry.approval && !call.undelivered) return this.#untilSettled(call, notes);
      }
    }
    return this.#handOver(tx, entry, passage);
  }

  /** An answer that has only just been stored may yet turn out to be lost. If that stays open, it counts as lost. */
  #untilSettled(call: Call, { settled, awaited }: RetryNotes): RetryWhen | undefined {
    if (settled.has(noteKey(call))) return;
    return new RetryWhen(
      this.#receipts.settled(call).then((known) => void (known ? settled : awaited).add(noteKey(call))),
    );
  }

  /** Gives the stored answer, and records that it is no longer owed. */
  #handOver(tx: JournalTransaction, entry: Entry = {}, { recipient }: CallContext): Answer | RetryWhen {
    const answer = storedAnswer(this.journals, tx, entry);
    if (answer instanceof RetryWhen && recipient.hasLeft)
      throw refuse('cancelled', 'The caller stopped waiting for a call that is still running.', { outcome: 'unknown' });
    if (answer instanceof RetryWhen || !recipient.isListening) return answer;
    const [{ approval }, call] = [entry, sendingOf(entry)];
    if (approval?.decision && !approval.collected) tx.record('approval.repeated', { approval_id: approval.id });
    if (call?.undelivered) {
      const { tool_call_id, tool } = call.start;
      tx.record('call.delivered', { call: call.seq, tool_call_id, tool, process: this.#processId });
      recipient.given = call;
    }
    return answer;
  }
}

/** The id of the call that an answer is about. */
export function callIdIn(answer: Answer): string {
  return answer instanceof Refusal ? String(answer.details.tool_call_id) : answer.callId;
}
