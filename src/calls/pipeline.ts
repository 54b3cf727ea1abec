import { taskToActIn } from '../access/visibility.ts';
import { expireApprovals } from '../approvals/closing.ts';
import type { Approval } from '../approvals/log.ts';
import { entry } from '../config/load.ts';
import type { Core } from '../core.ts';
import { fingerprint, readableId } from '../ids.ts';
import { Again, type Draft } from '../journal/draft.ts';
import type { CallFacts } from '../journal/events.ts';
import { unmask } from '../privacy/unmask.ts';
import { Refusal, refuse } from '../refusal.ts';
import { didYouMean } from '../suggest.ts';
import { findType, requireRoom, unlessOpen } from '../tasks/conditions.ts';
import { mayEverUse } from '../tasks/grants.ts';
import type { Task } from '../tasks/task.ts';
import type { Tool } from '../tools/tool.ts';
import { entryRepeatedBy, maySendAgain, noteRepeat, storedAnswer, unlessSameCall } from './ledger.ts';
import type { Call } from './log.ts';
import { answerWhileUnsent } from './results.ts';
import { type Attempt, type CallResult, type Check, needsApproval, type Passage } from './types.ts';

export function printOf({ caller, request }: Passage, task?: Task): string {
  const user = task?.userId ?? request.userId;
  return fingerprint(user ?? [caller.key], request.tool, request.args);
}

export function factsOf({ request, callId }: Passage, task?: Task): CallFacts {
  return { tool_call_id: callId, tool: request.tool, args: request.args, user_id: task ? undefined : request.userId };
}

/** Decides whether a call goes out. Every interface comes through here, and the first refusal is the answer. */
export class Pipeline {
  readonly #core: Core;
  readonly #checks: Check[];

  constructor(core: Core, checks: Check[]) {
    this.#core = core;
    this.#checks = checks;
  }

  /** Gives an answer that needs no sending, or an attempt that has passed every check. A refusal is journalled. */
  admit(draft: Draft, passage: Passage, inTask: boolean): CallResult | Attempt | Refusal | Again {
    const task = inTask ? taskToActIn(passage.caller, draft.state) : undefined;
    expireApprovals(draft);
    const args = unmask(passage.request.args, task && draft.state);
    if (args !== passage.request.args && !(args instanceof Refusal))
      passage = { ...passage, request: { ...passage.request, args } };
    const print = printOf(passage, task);
    const { callId } = passage.request;
    const earlier = entryRepeatedBy(draft, callId, print);
    const reused = earlier && unlessSameCall(earlier, print);

    if (earlier && !reused && !maySendAgain(earlier)) {
      const answer = storedAnswer(this.#core.journals, draft, earlier);
      if (!(answer instanceof Again)) noteRepeat(draft, earlier, callId);
      return answer;
    }
    requireRoom(draft.state.id, draft.seq);
    const resends = earlier?.call?.status === 'unknown' ? earlier.call : undefined;
    const unresolved = args instanceof Refusal ? args : undefined;
    const verdict = reused ?? unresolved ?? this.check(draft, passage, task, { print, resends });
    if (verdict instanceof Refusal) draft.record('call.refused', { ...factsOf(passage, task), ...verdict.toRecord() });
    if (verdict instanceof Refusal || verdict instanceof Again || !needsApproval(verdict)) return verdict;
    return this.#askForApproval(verdict);
  }

  /** Runs the checks, in order, and records nothing. */
  check(
    draft: Draft,
    passage: Passage,
    task: Task | undefined,
    known: { print: string; resends?: Call; approved?: Approval },
  ): Attempt | Refusal | Again {
    const { caller, config, request } = passage;
    const ended = task && unlessOpen(task, draft.now);
    if (ended) return ended;
    if (request.signal?.aborted) return refuse('cancelled', 'The call was cancelled before it was sent.');
    const type = task && findType(caller, config, task.type);
    if (type instanceof Refusal) return type;
    const tool = this.#toolFor(passage, type);
    if (tool instanceof Refusal) return tool;
    const again = tool.effect === 'write' ? draft.useSubject() : undefined;
    if (again) return again;

    const { callId, memo } = passage;
    const { print, resends, approved } = known;
    const attempt: Attempt = {
      caller,
      config,
      request,
      callId,
      memo,
      draft,
      task,
      type,
      tool,
      print,
      resends,
      approved,
      asks: [],
    };
    for (const check of this.#checks) {
      const objection = check(attempt);
      if (objection) return objection;
    }
    return attempt;
  }

  #toolFor({ caller, request }: Passage, type: Attempt['type']): Tool | Refusal {
    const { catalogue } = this.#core;
    const pinned = type && entry(type.versions, request.tool);
    const version = request.version ?? pinned;
    const tool = catalogue.get(request.tool, version);
    const allowed = mayEverUse(caller, type, request.tool);
    if (tool && allowed) {
      if (pinned === undefined || catalogue.get(tool.name, pinned)?.version === tool.version) return tool;
      return refuse('tool_not_allowed', `This task type is pinned to version ${pinned} of ${tool.name}.`);
    }
    if (tool) {
      const hint = type
        ? 'Use one of the tools that this task lists.'
        : 'It may be open inside a task: open one with POST /state.';
      return refuse(
        'tool_not_allowed',
        `The role ${caller.roleName} may not use ${tool.name} ${type ? 'in this task' : 'outside a task'}.`,
        { hint },
      );
    }
    if (allowed && catalogue.get(request.tool))
      return refuse('tool_not_found', `Version ${version} of ${request.tool} is not available.`);
    const usable = catalogue
      .list()
      .map(({ name }) => name)
      .filter((name) => mayEverUse(caller, type, name));
    return refuse('tool_not_found', `There is no tool ${request.tool}.${didYouMean(request.tool, usable)}`, {
      hint: 'Use a name from the tool list.',
    });
  }

  #askForApproval(attempt: Attempt): CallResult | Refusal {
    const { draft, config, task, tool, print, asks: reasons } = attempt;
    const approval_id = readableId('ap', draft.now);
    const expires_at = draft.now + Math.ceil(config.approvals.expire_after);
    draft.record('approval.opened', {
      approval_id,
      kind: 'rule',
      ...factsOf(attempt, task),
      version: tool.version,
      print,
      reasons,
      expires_at,
    });
    return answerWhileUnsent(draft.state.id, draft.state.approvals.get(approval_id) as Approval);
  }
}
