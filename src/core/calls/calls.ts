import { randomUUID } from 'node:crypto';
import { entry } from '../../config/load.ts';
import type { TaskType } from '../../config/task-types.ts';
import type { Core } from '../../core.ts';
import { Refusal } from '../../lib/refusal.ts';
import { type Caller, userFor } from '../auth/caller.ts';
import { mayEverUse } from '../auth/grants.ts';
import { typeActedIn } from '../auth/task-type.ts';
import { canRead, taskIdFor, taskNotFound } from '../auth/visibility.ts';
import { RetryWhen } from '../journal/transaction.ts';
import type { State } from '../state/state.ts';
import { REPEAT_TOOL } from '../tools/names.ts';
import type { Tool } from '../tools/tool.ts';
import { argumentsFit } from './checks/arguments.ts';
import { intentAllowsTool } from './checks/intent.ts';
import { Originals } from './checks/original.ts';
import { TotalRates, withinRate } from './checks/rate.ts';
import { notLooping, notMadeAlready, notRejected } from './checks/repeat.ts';
import { serverIsAvailable } from './checks/server.ts';
import { UnknownOutcomes } from './checks/unknown-outcome.ts';
import { directJournalId, noDirectCall } from './direct.ts';
import { Dispatcher } from './dispatcher.ts';
import { Fallbacks } from './fallbacks.ts';
import { entryFor, storedAnswer } from './ledger.ts';
import { answerShownTo } from './masking/answers.ts';
import { maskCallRefusal } from './masking/refusals.ts';
import { Outcomes } from './outcomes.ts';
import { Pipeline } from './pipeline.ts';
import { Receipts } from './receipts.ts';
import { Recipient } from './recipient.ts';
import { uncertainRepeatIsHeld } from './repeat-tool.ts';
import { Retries, RetryNotes } from './retries.ts';
import type { Answer, CallRequest, CallResult, Check, CallContext } from './types.ts';

/** Checks that the config's guards and rules add, and whether those could ask for approval outside a task. */
export interface Policy {
  checks: Check[];
  mayAskDirectly(tool: string): boolean;
}

/** Tool calls, for every interface. */
export class Calls {
  readonly pipeline: Pipeline;
  readonly dispatcher: Dispatcher;
  readonly endings: Outcomes;
  readonly #core: Core;
  readonly #receipts: Receipts;

  constructor(core: Core, policy: Policy) {
    const doubts = new UnknownOutcomes(core.store, core.processId);
    const fallbacks = new Fallbacks(core.clock);
    const totalRates = new TotalRates();
    core.journals.onForget(() => fallbacks.clear());
    const receipts = (this.#receipts = new Receipts(core.store, core.journals));
    const retries = new Retries(core.journals, receipts, core.processId);
    const originals = new Originals(core.store, retries, (tool) => policy.mayAskDirectly(tool));
    this.#core = core;
    this.pipeline = new Pipeline(core, retries, [
      originals.outsideTasks,
      originals.findOnSubject,
      doubts.check,
      intentAllowsTool,
      argumentsFit,
      notRejected,
      notMadeAlready(core.journals),
      withinRate,
      totalRates.check,
      notLooping,
      ...policy.checks,
      originals.joinOnSubject,
      uncertainRepeatIsHeld,
      serverIsAvailable(fallbacks),
    ]);
    this.endings = new Outcomes(core, doubts, receipts);
    this.dispatcher = new Dispatcher(core, this.endings, fallbacks, totalRates);
  }

  /** Checks, journals and sends one call. Throws a `Refusal`. */
  async call(caller: Caller, request: CallRequest): Promise<CallResult> {
    const taskId = taskIdFor(caller, request.stateId);
    if (caller.userId !== undefined) request = { ...request, userId: userFor(caller, request.userId) };
    const passage: CallContext = {
      caller,
      request,
      config: this.#core.config.current,
      callId: request.callId ?? randomUUID(),
      // A task token is in a model's hands, and a model makes a new id for every try.
      deliberate: request.callId !== undefined && !caller.tokenFor && !request.fromModel,
      recipient: new Recipient(request, this.#core.clock, caller.lease !== undefined),
      memo: new Map(),
    };
    const journalId = taskId ?? this.#journalOutsideTask(passage);
    let state: State | undefined;
    let answer: Answer | undefined;
    try {
      answer = await this.dispatcher.run(journalId, caller, (tx) => {
        state = tx.state;
        return this.pipeline.admit(tx, passage, taskId !== undefined);
      });
    } catch (error) {
      throw error instanceof Refusal ? this.#withOutcome(Refusal.from(error.toRecord()), request) : error;
    } finally {
      this.#noteReceipt(passage, answer !== undefined);
    }
    if (!(answer instanceof Refusal)) return answer;
    if (!taskId) answer.details.audit_id = RetryNotes.joinedBy(passage)?.journalId ?? journalId;
    throw maskCallRefusal(this.#core, this.#withOutcome(answer, request), request, state);
  }

  /** The stored answer to a call, once it has one. */
  async get(caller: Caller, callId: string, stateId?: string): Promise<CallResult> {
    const { journals } = this.#core;
    const taskId = taskIdFor(caller, stateId);
    const journalId = taskId ?? directJournalId(caller.key, callId);
    const entry = await journals.read(journalId, (state) => {
      if (canRead(caller, state)) return entryFor(state, callId);
      throw taskId ? taskNotFound(taskId) : noDirectCall();
    });
    const { first_in, repeat_of = '' } = entry?.joined ?? {};
    const answer = await journals.decide(first_in ?? journalId, caller, (tx) => {
      const { state } = tx;
      const stored = storedAnswer(
        journals,
        tx,
        state.erased ? undefined : entryFor(state, first_in ? repeat_of : callId),
      );
      return stored instanceof RetryWhen ? stored : answerShownTo(this.#core, caller, state, stored);
    });
    if (answer instanceof Refusal) throw answer;
    return first_in ? { ...answer, callId, journalId, repeatOf: repeat_of } : answer;
  }

  /**
   * The tools that the caller may use under some intent of the task, or outside any task, with the task's type.
   * A tool whose server cannot be called is left out, unless a fallback may stand in for it.
   */
  async tools(caller: Caller, stateId?: string): Promise<{ tools: Tool[]; type?: TaskType }> {
    const type = await typeActedIn(this.#core, caller, stateId);
    return { tools: this.toolsIn(caller, type), type };
  }

  toolsIn(caller: Caller, type: TaskType | undefined): Tool[] {
    const { catalogue } = this.#core;
    return catalogue.list().flatMap((latest) => {
      const pinned = type && entry(type.versions, latest.name);
      const tool = pinned === undefined ? latest : catalogue.get(latest.name, pinned);
      return tool && (tool.server.available || tool.settings.fallback) && mayEverUse(caller, type, tool.name)
        ? tool
        : [];
    });
  }

  #journalOutsideTask({ caller, request, callId }: CallContext): string {
    const id = directJournalId(caller.key, callId);
    if (request.callId === undefined) this.#core.journals.expectNew(id);
    return id;
  }

  /** Notes whether the answer to a write is reaching its caller. */
  #noteReceipt({ recipient, request }: CallContext, isAnswered: boolean): void {
    const { given } = recipient;
    if (!given) return;
    if (!isAnswered || !recipient.isListening) return this.#receipts.lost(given);
    this.#receipts.delivered(given);
    request.client?.onLateCancel?.(() => this.#receipts.lost(given));
  }

  /** Whatever may have run has said so by now, so any other refusal of a write is of one that was not sent. */
  #withOutcome(refusal: Refusal, { tool }: CallRequest): Refusal {
    if (tool === REPEAT_TOOL || this.#core.catalogue.get(tool)?.effect === 'write')
      refusal.details.outcome ??= 'not_sent';
    return refusal;
  }
}
