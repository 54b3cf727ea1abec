import { entry } from '../../config/load.ts';
import { unmask } from '../../infra/masking/unmask.ts';
import { readableId } from '../../lib/ids.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import { didYouMean } from '../../lib/suggest.ts';
import { checkOpen, findType, requireRoom } from '../auth/conditions.ts';
import { mayEverUse } from '../auth/grants.ts';
import { taskToActIn } from '../auth/visibility.ts';
import { expireApprovals } from '../journal/close-approvals.ts';
import { type JournalTransaction, RetryWhen } from '../journal/transaction.ts';
import type { Approval } from '../state/approvals.ts';
import type { Call } from '../state/calls.ts';
import type { CallFacts } from '../state/events.ts';
import { fingerprintField } from '../state/fingerprint.ts';
import { Identity } from '../state/identity.ts';
import type { Task } from '../state/task.ts';
import type { Catalogue } from '../tools/catalogue.ts';
import { REPEAT_TOOL } from '../tools/names.ts';
import type { Tool } from '../tools/tool.ts';
import { entryFor, maySendAgain, checkSameCall } from './ledger.ts';
import { asRepeatedWrite } from './repeat-tool.ts';
import { heldCallAnswer, asRepeat } from './results.ts';
import { callIdIn, type Joined, type Retries, RetrySearch } from './retries.ts';
import { type Answer, type CallContext, type Check, type CheckContext, needsApproval } from './types.ts';

export function factsOf({ request, callId }: CallContext, task?: Task): CallFacts {
  return { tool_call_id: callId, tool: request.tool, args: request.args, user_id: task ? undefined : request.userId };
}

/** The answer that a repeat's refusal holds is in the journal already, and is left out. */
export function recordRefusal(
  tx: JournalTransaction,
  context: CallContext,
  refusal: Refusal,
  approvalId?: string,
): Refusal {
  const { answer: _answer, ...record } = refusal.toRecord();
  const data = { ...record, ...factsOf(context, tx.state.task), ...(approvalId && { approval_id: approvalId }) };
  tx.record('call.refused', data, context.caller);
  return refusal;
}

/** Decides whether a call goes out. Every interface comes through here, and the first refusal is the answer. */
export class Pipeline {
  readonly #catalogue: Catalogue;
  readonly #retries: Retries;
  readonly #checks: Check[];

  constructor(catalogue: Catalogue, retries: Retries, checks: Check[]) {
    this.#catalogue = catalogue;
    this.#retries = retries;
    this.#checks = checks;
  }

  /** Gives an answer that needs no sending, or an attempt that has passed every check. A refusal is journalled. */
  admit(tx: JournalTransaction, original: CallContext, inTask: boolean): Answer | CheckContext | RetryWhen {
    const task = inTask ? taskToActIn(original.caller, tx.state) : undefined;
    expireApprovals(tx);
    const context = resolve(tx, original, task);
    if (context instanceof RetryWhen) return context;
    if (context instanceof Refusal) return refused(tx, original, context);

    const identity = this.#identityOf(context, task);
    const { callId } = context.request;
    const known = callId === undefined ? undefined : entryFor(tx.state, callId);
    const reused = known && checkSameCall(known, identity.fingerprint);
    if (reused) return refused(tx, context, reused);

    const otherTask = RetrySearch.joinedBy(context);
    if (otherTask) return this.#join(tx, context, identity, otherTask);
    if (known && !maySendAgain(known)) return this.#retries.byId(tx, known, context);
    const answer = this.#retries.byIdentity(tx, context, identity);
    if (answer instanceof RetryWhen) return answer;
    if (answer) return this.#join(tx, context, identity, { answer: asRepeat(answer), journalId: tx.state.id });

    requireRoom(tx.state.id, tx.seq);
    const resends = known?.call?.status === 'unknown' ? known.call : undefined;
    const verdict = this.check(tx, context, task, { identity, resends });
    if (verdict instanceof Refusal) return recordRefusal(tx, context, verdict);
    return verdict instanceof RetryWhen || !needsApproval(verdict) ? verdict : this.#askForApproval(verdict);
  }

  /** Runs the checks, in order, and records nothing. */
  check(
    tx: JournalTransaction,
    context: CallContext,
    task: Task | undefined,
    known: { identity?: Identity; resends?: Call; approved?: Approval },
  ): CheckContext | Refusal | RetryWhen {
    const { caller, config, request } = context;
    const ended = task && checkOpen(task, tx.now);
    if (ended) return ended;
    if (request.signal?.aborted) return refuse('cancelled', 'The call was cancelled before it was sent.');
    const type = task && findType(caller, config, task.type);
    if (type instanceof Refusal) return type;
    const tool = this.#toolFor(context, type);
    if (tool instanceof Refusal) return tool;
    const retry = tool.effect === 'write' ? tx.useSubject() : undefined;
    if (retry) return retry;

    const { callId, deliberate, repeats, recipient, memo } = context;
    const { identity = this.#identityOf(context, task), resends, approved } = known;
    const checkContext: CheckContext = {
      caller,
      config,
      request,
      callId,
      deliberate,
      repeats,
      recipient,
      memo,
      tx,
      task,
      type,
      tool,
      identity,
      original: undefined,
      resends,
      approved,
      approvalReasons: [],
      onRecorded: undefined,
    };
    for (const check of this.#checks) {
      const objection = check(checkContext);
      if (objection) return objection;
    }
    return checkContext;
  }

  #identityOf({ caller, request }: CallContext, task: Task | undefined): Identity {
    const fields = this.#catalogue.get(request.tool)?.identity;
    return new Identity(task?.userId ?? request.userId ?? [caller.key], request.tool, request.args, fields);
  }

  /** Records that a retry was answered from its first call, so that the retry's own id leads to that answer too. */
  #join(
    tx: JournalTransaction,
    context: CallContext,
    { fingerprint }: Identity,
    { answer, journalId }: Joined,
  ): Answer {
    const { id, task } = tx.state;
    const { callId, request } = context;
    const first_in = journalId === id ? undefined : journalId;
    const isPoll = !first_in && !(answer instanceof Refusal) && answer.status === 'pending';
    // Without an id of its own, a retry outside a task or of a held call leaves nothing that is worth an event.
    if (request.callId === undefined && (!task || isPoll)) return answer;
    if (!entryFor(tx.state, callId)) {
      requireRoom(id, tx.seq);
      tx.record('call.joined', {
        ...factsOf(context, task),
        ...fingerprintField(fingerprint),
        repeat_of: callIdIn(answer),
        first_in,
      });
    }
    return first_in && !(answer instanceof Refusal) ? { ...answer, callId, journalId: id } : answer;
  }

  #toolFor({ caller, request }: CallContext, type: CheckContext['type']): Tool | Refusal {
    const pinned = type && entry(type.versions, request.tool);
    const version = request.version ?? pinned;
    const tool = this.#catalogue.get(request.tool, version);
    const allowed = mayEverUse(caller, type, request.tool);
    if (tool && allowed) {
      if (pinned === undefined || this.#catalogue.get(tool.name, pinned)?.version === tool.version) return tool;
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
    if (allowed && this.#catalogue.get(request.tool))
      return refuse('tool_not_found', `Version ${version} of ${request.tool} is not available.`);
    const usable = this.#catalogue
      .list()
      .map(({ name }) => name)
      .filter((name) => mayEverUse(caller, type, name));
    return refuse('tool_not_found', `There is no tool ${request.tool}.${didYouMean(request.tool, usable)}`, {
      hint: 'Use a name from the tool list.',
    });
  }

  #askForApproval(checkContext: CheckContext): Answer {
    const { tx, config, task, tool, identity, repeats, deliberate, approvalReasons: reasons } = checkContext;
    const approval_id = readableId('ap', tx.now);
    const expires_at = tx.now + Math.ceil(config.approvals.expire_after);
    tx.record('approval.opened', {
      approval_id,
      kind: 'rule',
      ...factsOf(checkContext, task),
      version: tool.version,
      ...fingerprintField(identity.fingerprint),
      identity: identity.fields && identity.digest,
      repeats,
      reasons,
      expires_at,
      deliberate: deliberate || undefined,
    });
    checkContext.onRecorded?.();
    return heldCallAnswer(tx.state.id, tx.state.approvals.get(approval_id) as Approval);
  }
}

/** The call that a request stands for: the write that `task_repeat` names, or the request with its masks resolved. */
function resolve(
  tx: JournalTransaction,
  context: CallContext,
  task: Task | undefined,
): CallContext | Refusal | RetryWhen {
  const { request } = context;
  if (task && request.tool === REPEAT_TOOL) return asRepeatedWrite(tx, task, context);
  const args = unmask(request.args, task && tx.state);
  if (args instanceof Refusal) return args;
  return args === request.args ? context : { ...context, request: { ...request, args } };
}

function refused(tx: JournalTransaction, context: CallContext, refusal: Refusal): Refusal {
  requireRoom(tx.state.id, tx.seq);
  return recordRefusal(tx, context, refusal);
}
