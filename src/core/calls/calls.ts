import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import { entry } from '../../config/load.ts';
import type { TaskType } from '../../config/task-types.ts';
import type { Intake } from '../../infra/servers/intake.ts';
import type { Store } from '../../infra/store/store.ts';
import type { MemoryAccount } from '../../lib/memory-account.ts';
import { Refusal } from '../../lib/refusal.ts';
import type { Clock } from '../../lib/runtime.ts';
import { type Caller, userFor } from '../auth/caller.ts';
import { mayUseTool } from '../auth/grants.ts';
import { actingIn } from '../auth/task-type.ts';
import { taskIdFor } from '../auth/visibility.ts';
import type { Journals } from '../journal/journals.ts';
import type { State } from '../state/state.ts';
import type { Catalogue } from '../tools/catalogue.ts';
import { REPEAT_TOOL, WAIT_TOOL } from '../tools/names.ts';
import type { Tool } from '../tools/tool.ts';
import { checkRoomFor } from './answer-room.ts';
import { argumentsFit, editIsUnderstood } from './checks/arguments.ts';
import { intentAllowsTool } from './checks/intent.ts';
import { isSignedIn } from './checks/login.ts';
import { OriginalCalls } from './checks/original.ts';
import { type TotalRates, withinRate } from './checks/rate.ts';
import { notLooping, notMadeAlready, notRejected } from './checks/repeat.ts';
import { serverIsAvailable } from './checks/server.ts';
import { UnknownOutcomes } from './checks/unknown-outcome.ts';
import { directJournalId } from './direct.ts';
import { Dispatcher } from './dispatcher.ts';
import { ToolFallbacks } from './fallbacks.ts';
import { secretStaysWithServer, sendsOn } from './masking/arguments.ts';
import { maskCallRefusal } from './masking/refusals.ts';
import { isForModel, type ResultMasks } from './masking/result-masks.ts';
import { Outcomes } from './outcomes.ts';
import { Pipeline } from './pipeline.ts';
import { Receipts } from './receipts.ts';
import { Recipient } from './recipient.ts';
import { repeatIsUnused, uncertainRepeatIsHeld } from './repeat-tool.ts';
import { Retries } from './retries.ts';
import { RetrySearch } from './retry-search.ts';
import { StoredAnswers } from './stored-answers.ts';
import type { Tracer } from './tracing.ts';
import type { Answer, AnswerRequest, CallContext, CallRequest, CallResult, Check } from './types.ts';
import type { Upstream } from './upstream.ts';
import { asAnswerRequest } from './wait-tool.ts';
import { Waits } from './waits.ts';

/** The checks that the config's guards and rules add, and whether one could hold a call outside a task. */
export interface Policy {
  checks: Check[];
  mayHoldDirectCall(tool: string): boolean;
}

interface CallsDeps {
  processId: string;
  config: LiveConfig;
  store: Store;
  journals: Journals;
  catalogue: Catalogue;
  upstream: Upstream;
  masks: ResultMasks;
  intake: Intake;
  account: MemoryAccount;
  totalRates: TotalRates;
  limits: Policy;
  /** In an evaluation: comes before the checks, and brings what they read up to date. */
  beforeChecks?: Check;
  tracer?: Tracer;
  log: Logger;
  clock: Clock;
}

/** Tool calls, for every interface. */
export class Calls {
  readonly pipeline: Pipeline;
  readonly dispatcher: Dispatcher;
  readonly outcomes: Outcomes;
  readonly waits: Waits;
  readonly #deps: CallsDeps;
  readonly #receipts: Receipts;
  readonly #storedAnswers: StoredAnswers;

  constructor(deps: CallsDeps, policy: Policy) {
    const { store, journals, catalogue, processId } = deps;
    const unknownOutcomes = new UnknownOutcomes(store, processId);
    const fallbacks = new ToolFallbacks(deps.clock, deps.account);
    journals.onClearCaches(() => fallbacks.clear());
    const receipts = new Receipts(store, journals);
    const retries = new Retries(journals, receipts, processId);
    const mayHoldDirectCall = (tool: string): boolean =>
      sendsOn(catalogue.get(tool)) || policy.mayHoldDirectCall(tool) || deps.limits.mayHoldDirectCall(tool);
    const originals = new OriginalCalls({ store, journals, retries, mayHoldDirectCall });
    this.#deps = deps;
    this.#receipts = receipts;
    this.pipeline = new Pipeline(
      { isSignedIn: isSignedIn(catalogue, deps.upstream), catalogue, journals, retries, keyedMasks: deps.masks.keyed },
      [
        ...(deps.beforeChecks ? [deps.beforeChecks] : []),
        // Is it a retry? These come first, so that no limit or rule counts a write against its own retry.
        repeatIsUnused,
        originals.outsideTasks,
        originals.findOnSubject,
        unknownOutcomes.check,
        // Is it allowed? The rules come last, since they may have to look up facts.
        intentAllowsTool,
        argumentsFit,
        editIsUnderstood,
        notRejected,
        notMadeAlready(journals),
        withinRate,
        deps.totalRates.check,
        notLooping,
        ...policy.checks,
        // An allowed call may still be answered from another task, need a person, pass a limit, or find its server down.
        originals.joinOnSubject,
        uncertainRepeatIsHeld,
        secretStaysWithServer,
        ...deps.limits.checks,
        serverIsAvailable(fallbacks),
      ],
    );
    this.waits = new Waits(journals, store.shared);
    this.#storedAnswers = new StoredAnswers({ ...deps, waits: this.waits, retries, receipts });
    this.outcomes = new Outcomes(deps, unknownOutcomes, receipts);
    this.dispatcher = new Dispatcher(deps, this.outcomes, fallbacks);
  }

  /** Checks, journals and sends one call. Throws a `Refusal`. */
  async call(caller: Caller, request: CallRequest): Promise<CallResult> {
    const taskId = taskIdFor(caller, request.stateId);
    const userId = userFor(caller, request.userId);
    if (userId !== request.userId) request = { ...request, userId };
    // A run pauses for its approvals instead.
    if (request.tool === WAIT_TOOL && !caller.lease) {
      const [callId, waiting] = await asAnswerRequest(this.#deps, caller, request, taskId);
      return this.get(caller, callId, { ...waiting, fromModel: isForModel(caller, request) });
    }
    const context: CallContext = {
      caller,
      request,
      config: this.#deps.config.current,
      callId: request.callId ?? randomUUID(),
      // A task token is in a model's hands, and a model makes a new id for every try.
      deliberate: request.callId !== undefined && !caller.tokenTaskId && !request.fromModel,
      recipient: new Recipient(request, this.#deps.clock, caller.lease !== undefined),
      memo: new Map(),
    };
    const journalId = taskId ?? this.#journalOutsideTask(context);
    let state: State | undefined;
    let answer: Answer | undefined;
    let noRoom: Refusal | undefined;
    try {
      answer = await this.dispatcher.run(journalId, caller, (tx) => {
        state = tx.state;
        return this.pipeline.admit(tx, context, taskId !== undefined);
      });
      noRoom = checkRoomFor(answer, request.client, this.#isWrite(request));
      if (!noRoom && state && isForModel(caller, request)) {
        const shown = this.#deps.masks.answerFor(caller, state, answer, context.callId, request);
        answer = shown instanceof Promise ? await shown : shown;
      }
      // The caller may leave during this wait, so it comes before the receipt.
      const turn = request.client?.answerTurn?.();
      if (turn) await turn;
    } catch (error) {
      throw error instanceof Refusal ? this.#withOutcome(Refusal.from(error.toRecord()), request) : error;
    } finally {
      this.#receipts.note(context.recipient, request.client, answer !== undefined && !noRoom);
    }
    if (noRoom) throw noRoom;
    if (!(answer instanceof Refusal)) return answer;
    if (!taskId) answer.details.audit_id = RetrySearch.joinedBy(context)?.journalId ?? journalId;
    throw maskCallRefusal(this.#deps, this.#withOutcome(answer, request), request, state);
  }

  /** The stored answer to a call, once it has one. Throws a `Refusal`. */
  get(caller: Caller, callId: string, request: AnswerRequest): Promise<CallResult> {
    return this.#storedAnswers.get(caller, callId, request);
  }

  /**
   * The tools that the caller may use under some intent of the task, or outside any task, with the task's type.
   * A tool whose server cannot be called is left out, unless a fallback may stand in for it.
   */
  async tools(caller: Caller, stateId?: string, namedUser?: string): Promise<{ tools: Tool[]; type?: TaskType }> {
    const { type, userId } = await actingIn(this.#deps, caller, stateId, namedUser);
    await this.#deps.catalogue.load(userId);
    return { tools: this.toolsIn(caller, type, userId), type };
  }

  toolsIn(caller: Caller, type: TaskType | undefined, userId: string | undefined): Tool[] {
    const { catalogue } = this.#deps;
    return catalogue.listFor(userId).flatMap((latest) => {
      const pinned = type && entry(type.versions, latest.name);
      const tool = pinned === undefined ? latest : catalogue.getFor(userId, latest.name, pinned);
      const canAnswer = tool && (tool.server.available || tool.server.starting || tool.settings.fallback);
      return canAnswer && mayUseTool(caller, type, tool) ? tool : [];
    });
  }

  #journalOutsideTask({ caller, request, callId }: CallContext): string {
    const id = directJournalId(caller.key, callId);
    if (request.callId === undefined) this.#deps.journals.expectNew(id);
    return id;
  }

  /**
   * A refusal of a write that may have run already has its `outcome`, so one without is of a write that was not sent.
   */
  #withOutcome(refusal: Refusal, request: CallRequest): Refusal {
    if (this.#isWrite(request)) refusal.details.outcome ??= 'not_sent';
    return refusal;
  }

  #isWrite({ tool }: CallRequest): boolean {
    return tool === REPEAT_TOOL || this.#deps.catalogue.get(tool)?.effect === 'write';
  }
}
