import { randomUUID } from 'node:crypto';
import { type Caller, userFor } from '../access/caller.ts';
import { canRead, taskIdFor, taskNotFound } from '../access/visibility.ts';
import { entry } from '../config/load.ts';
import type { TaskType } from '../config/task-types.ts';
import type { Core } from '../core.ts';
import { fingerprint } from '../ids.ts';
import { Again } from '../journal/draft.ts';
import { answerShownTo } from '../privacy/answers.ts';
import { maskCallRefusal } from '../privacy/refusals.ts';
import { Refusal, refuse } from '../refusal.ts';
import { guardsAllow } from '../rules/guards/guards.ts';
import { mayEverUse } from '../tasks/grants.ts';
import { typeActedIn } from '../tasks/place.ts';
import type { State } from '../tasks/state.ts';
import type { Tool } from '../tools/tool.ts';
import { argumentsFit } from './checks/arguments.ts';
import { Doubts } from './checks/doubt.ts';
import { intentAllowsTool } from './checks/intent.ts';
import { TotalRates, withinRate } from './checks/rate.ts';
import { notRepeated } from './checks/repeat.ts';
import { serverIsAvailable } from './checks/server.ts';
import { Dispatcher } from './dispatcher.ts';
import { Endings } from './endings.ts';
import { Fallbacks } from './fallbacks.ts';
import { entryFor, storedAnswer } from './ledger.ts';
import { Pipeline, printOf } from './pipeline.ts';
import type { CallRequest, CallResult, Check, Passage } from './types.ts';

/** The journal of a call outside any task. Its id follows from the call's, so one id can only ever make one journal. */
export function directJournalId(key: string, callId: string): string {
  return `cl-${fingerprint(key, callId).slice(0, 24)}`;
}

/** Checks that the config's guards and rules add, and whether those could ask for approval outside a task. */
export interface Policy {
  checks: Check[];
  mayAskDirectly(tool: string): boolean;
}

/** Tool calls, for every interface. */
export class Calls {
  readonly pipeline: Pipeline;
  readonly dispatcher: Dispatcher;
  readonly endings: Endings;
  readonly #core: Core;
  readonly #policy: Policy;

  constructor(core: Core, policy: Policy) {
    const doubts = new Doubts(core.store, core.processId);
    const fallbacks = new Fallbacks(core.clock);
    const totalRates = new TotalRates();
    core.journals.onForget(() => fallbacks.clear());
    this.#core = core;
    this.#policy = policy;
    this.pipeline = new Pipeline(core, [
      doubts.check,
      intentAllowsTool,
      argumentsFit,
      withinRate,
      totalRates.check,
      notRepeated,
      guardsAllow(),
      ...policy.checks,
      serverIsAvailable(fallbacks),
    ]);
    this.endings = new Endings(core, doubts);
    this.dispatcher = new Dispatcher(core, this.endings, fallbacks, totalRates);
  }

  /** Checks, journals and sends one call. Throws a `Refusal`. */
  async call(caller: Caller, request: CallRequest): Promise<CallResult> {
    const taskId = taskIdFor(caller, request.stateId);
    if (caller.userId !== undefined) request = { ...request, userId: userFor(caller, request.userId) };
    const passage: Passage = {
      caller,
      request,
      config: this.#core.config.current,
      callId: request.callId ?? randomUUID(),
      memo: new Map(),
    };
    const journalId = taskId ?? (await this.#journalOutsideTask(passage));
    let state: State | undefined;
    const answer = await this.dispatcher.run(journalId, caller, (draft) => {
      state = draft.state;
      return this.pipeline.admit(draft, passage, taskId !== undefined);
    });
    if (!(answer instanceof Refusal)) return answer;
    if (!taskId) answer.details.audit_id = journalId;
    throw maskCallRefusal(this.#core, answer, request, state);
  }

  /** The stored answer to a call, once it has one. */
  async get(caller: Caller, callId: string, stateId?: string): Promise<CallResult> {
    const taskId = taskIdFor(caller, stateId);
    const answer = await this.#core.journals.decide(taskId ?? directJournalId(caller.key, callId), caller, (draft) => {
      if (canRead(caller, draft.state)) {
        const stored = storedAnswer(this.#core.journals, draft, entryFor(draft, callId));
        return stored instanceof Again ? stored : answerShownTo(this.#core, caller, draft.state, stored);
      }
      return taskId
        ? taskNotFound(taskId)
        : refuse('not_found', 'This key has made no call with this id outside a task.', {
            hint: 'For a call in a task, add ?state_id=.',
          });
    });
    if (answer instanceof Refusal) throw answer;
    return answer;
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

  async #journalOutsideTask(passage: Passage): Promise<string> {
    const { caller, request, callId } = passage;
    const id = directJournalId(caller.key, callId);
    if (request.callId !== undefined) return id;
    const awaited =
      this.#policy.mayAskDirectly(request.tool) &&
      (await this.#core.store.approvals.awaited(caller.key, printOf(passage)));
    if (awaited) return awaited.journal_id;
    this.#core.journals.expectNew(id);
    return id;
  }
}
