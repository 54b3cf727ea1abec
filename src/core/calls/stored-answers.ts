import type { LiveConfig } from '../../config/live.ts';
import { outOfMemory } from '../../lib/memory-account.ts';
import { Refusal } from '../../lib/refusal.ts';
import type { Clock } from '../../lib/runtime.ts';
import type { Caller } from '../auth/caller.ts';
import { canRead, oversees, taskIdFor, taskNotFound } from '../auth/visibility.ts';
import type { Journals } from '../journal/journals.ts';
import { markUntrusted } from '../journal/mark-untrusted.ts';
import { RerunAfter } from '../journal/transaction.ts';
import type { State } from '../state/state.ts';
import type { Catalogue } from '../tools/catalogue.ts';
import { untrustedSourcesShown } from '../tools/trust.ts';
import { directJournalId, noDirectCall } from './direct.ts';
import { answerWhilePending, entryFor, storedAnswer } from './ledger.ts';
import { answerShownTo } from './masking/answers.ts';
import { isForModel, type ResultMasks } from './masking/result-masks.ts';
import type { Receipts } from './receipts.ts';
import { type CallAddress, isInTime, Recipient } from './recipient.ts';
import { resultIn } from './results.ts';
import type { Retries } from './retries.ts';
import type { Answer, AnswerRequest, CallResult } from './types.ts';
import type { Waits } from './waits.ts';

interface StoredAnswersDeps {
  config: LiveConfig;
  journals: Journals;
  catalogue: Catalogue;
  masks: ResultMasks;
  waits: Waits;
  retries: Retries;
  receipts: Receipts;
  clock: Clock;
}

/** Gives the answers to calls that were made earlier, and sends nothing. */
export class StoredAnswers {
  readonly #deps: StoredAnswersDeps;

  constructor(deps: StoredAnswersDeps) {
    this.#deps = deps;
  }

  async get(caller: Caller, callId: string, request: AnswerRequest): Promise<CallResult> {
    const { journals, masks, waits, receipts, clock } = this.#deps;
    const { stateId, client, waitMs, approvalId, askedAt, fromModel = true } = request;
    const taskId = taskIdFor(caller, stateId);
    const journalId = taskId ?? directJournalId(caller.key, callId);
    const { joined, isOverseer } = await journals.read(journalId, (state) => {
      if (canRead(caller, state))
        return { joined: entryFor(state, callId)?.joined, isOverseer: oversees(caller, state) };
      throw taskId ? taskNotFound(taskId) : noDirectCall();
    });
    const first = joined?.first_in ? { journalId: joined.first_in, callId: joined.repeat_of } : { journalId, callId };
    const recipient = new Recipient(request, clock, true);
    if (waitMs) {
      const hasOutcome = (state: State): boolean => !answerWhilePending(state, first.callId, approvalId);
      await waits.until(first.journalId, hasOutcome, waitMs, recipient);
      // The caller's access is checked again, since a token may have been replaced meanwhile.
      return this.get(caller, callId, { ...request, waitMs: 0 });
    }

    // An answer that its caller has waited for, or has read outside a task, is no longer owed to a retry.
    const collects = !taskId || (waitMs === 0 && !isOverseer);
    let answer: Answer | undefined;
    try {
      const { stored, state } = await this.#read(caller, first, request, collects ? recipient : undefined);
      const shownIn = request.shownIn ?? taskId;
      if (shownIn && shownIn !== first.journalId && !isOverseer)
        await this.#mark(caller, shownIn, state.calls.withId(first.callId)?.start.tool, stored);
      const isMasked = isForModel(caller, { fromModel }) && !isOverseer;
      answer = isMasked ? await masks.answerFor(caller, state, stored, first.callId) : stored;
      // The caller may leave during this wait, so it comes before the receipt.
      await client?.answerTurn?.();
    } finally {
      receipts.note(recipient, client, answer !== undefined && (askedAt === undefined || isInTime(askedAt, clock())));
    }
    if (answer instanceof Refusal) throw answer;
    return joined?.first_in ? { ...answer, callId, journalId, repeatOf: first.callId } : answer;
  }

  /** Reads an answer from the journal of its call. With a `collector`, it is then no longer owed to a retry. */
  #read(
    caller: Caller,
    { journalId, callId }: CallAddress,
    { client, waitMs, approvalId }: AnswerRequest,
    collector: Recipient | undefined,
  ): Promise<{ stored: Answer; state: State }> {
    const { journals, retries } = this.#deps;
    let hasRoom = false;
    return journals.decide(journalId, caller, (tx) => {
      const { state } = tx;
      const pending = waitMs === 0 && answerWhilePending(state, callId, approvalId);
      if (pending) return { stored: pending, state };
      const entry = state.erased ? undefined : entryFor(state, callId);
      const found = storedAnswer(journals, tx, entry);
      if (found instanceof RerunAfter) return found;
      // Room is made first, so that an answer is neither masked nor handed over in vain.
      if (!hasRoom && client?.reserveAnswer?.(found instanceof Refusal ? found.details : found.result) === false)
        throw outOfMemory();
      hasRoom = true;
      const given = entry && collector ? retries.handOver(tx, entry, collector) : found;
      return given instanceof RerunAfter ? given : { stored: answerShownTo(this.#deps, caller, state, given), state };
    });
  }

  /** An answer from another journal marks the task that is given it, as it marked its own. */
  async #mark(caller: Caller, taskId: string, tool: string | undefined, answer: Answer): Promise<void> {
    const sources = tool ? untrustedSourcesShown(this.#deps.catalogue.get(tool), tool, resultIn(answer)) : [];
    if (sources.length > 0) await this.#deps.journals.decide(taskId, caller, (tx) => markUntrusted(tx, sources));
  }
}
