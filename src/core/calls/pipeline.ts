import { type Config, entry } from '../../config/load.ts';
import { readableId } from '../../lib/ids.ts';
import type { JsonObject } from '../../lib/json.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import { checkOpen, checkRoom, recordsUnsent } from '../auth/conditions.ts';
import { findTaskType } from '../auth/task-type.ts';
import { taskToActIn } from '../auth/visibility.ts';
import { expireApprovals } from '../journal/close-approvals.ts';
import { excerpt, refusedRequest } from '../journal/excerpt.ts';
import type { Journals } from '../journal/journals.ts';
import { markUntrusted } from '../journal/mark-untrusted.ts';
import { type JournalTransaction, RerunAfter } from '../journal/transaction.ts';
import type { Approval } from '../state/approvals.ts';
import { type Call, wouldWriteTwice } from '../state/calls.ts';
import type { CallFacts } from '../state/events.ts';
import { fingerprintField } from '../state/fingerprint.ts';
import { CallIdentity } from '../state/identity.ts';
import { awaitedKind } from '../state/quorum.ts';
import type { Task } from '../state/task.ts';
import type { Catalogue } from '../tools/catalogue.ts';
import { REPEAT_TOOL } from '../tools/names.ts';
import { untrustedSourcesShown } from '../tools/trust.ts';
import type { LoginCheck } from './checks/login.ts';
import { withEarlierWrite } from './checks/repeat.ts';
import { findTool } from './checks/tool.ts';
import { checkSameCall, entryFor, type LedgerEntry, maySendAgain } from './ledger.ts';
import { realArguments } from './masking/arguments.ts';
import type { KeyedMasks } from './masking/keyed-masks.ts';
import { maskCallRefusal, refusalWithoutSecrets } from './masking/refusals.ts';
import { withoutSentSecrets } from './masking/sent-secrets.ts';
import { asRepeatedWrite } from './repeat-tool.ts';
import { asRepeat, callIdIn, heldCallAnswer, resultIn } from './results.ts';
import type { Retries } from './retries.ts';
import { type JoinedAnswer, RetrySearch } from './retry-search.ts';
import {
  type Answer,
  type CallContext,
  type CallRequest,
  type Check,
  type CheckContext,
  needsApproval,
} from './types.ts';

function callFieldsOf({ request, callId }: CallContext, task?: Task): CallFacts {
  return { tool_call_id: callId, tool: request.tool, args: request.args, user_id: task ? undefined : request.userId };
}

interface PipelineDeps {
  catalogue: Catalogue;
  journals: Journals;
  retries: Retries;
  isSignedIn: LoginCheck;
  keyedMasks: KeyedMasks;
}

/** Decides whether a call goes out. Every interface comes through here, and the first refusal is the answer. */
export class Pipeline {
  readonly #catalogue: Catalogue;
  readonly #journals: Journals;
  readonly #retries: Retries;
  readonly #keyedMasks: KeyedMasks;
  readonly #isSignedIn: LoginCheck;
  readonly #checks: Check[];

  constructor({ catalogue, journals, retries, keyedMasks, isSignedIn }: PipelineDeps, checks: Check[]) {
    this.#catalogue = catalogue;
    this.#journals = journals;
    this.#retries = retries;
    this.#keyedMasks = keyedMasks;
    this.#isSignedIn = isSignedIn;
    this.#checks = checks;
  }

  /**
   * Gives an answer if nothing needs sending: the stored one for a retry, a refusal, or the notice that the call is held.
   * Otherwise it gives the context of a call that has passed every check.
   */
  admit(tx: JournalTransaction, received: CallContext, inTask: boolean): Answer | CheckContext | RerunAfter {
    const task = inTask ? taskToActIn(received.caller, tx.state) : undefined;
    expireApprovals(tx);
    const context = this.#resolveRequest(tx, received, task);
    if (context instanceof RerunAfter) return context;
    if (context instanceof Refusal) return this.recordRefusal(tx, received, context);

    const identity = this.#identityOf(context, task);
    const { callId } = context.request;
    const known = callId === undefined ? undefined : entryFor(tx.state, callId);
    const stored = this.#answerRetry(tx, context, identity, known);
    if (stored) return stored;

    const resends = known?.call?.status === 'unknown' ? known.call : undefined;
    // A retry has the caller's own arguments, which nobody approved if a person put others in their place.
    const edited = resends?.start.requested && {
      ...context,
      request: { ...context.request, args: resends.start.args },
    };
    const full = checkRoom(tx.state);
    const verdict = full
      ? ((task && checkOpen(task, tx.now)) ?? full)
      : this.check(tx, edited ?? context, task, { identity: edited ? undefined : identity, resends });
    if (verdict instanceof RerunAfter) return verdict;
    if (verdict instanceof Refusal) return this.#refuse(tx, context, identity, verdict);
    return needsApproval(verdict) ? this.#askForApproval(verdict) : verdict;
  }

  /** Runs the checks, in order, and records nothing. */
  check(
    tx: JournalTransaction,
    context: CallContext,
    task: Task | undefined,
    known: { identity?: CallIdentity; resends?: Call; approved?: Approval },
  ): CheckContext | Refusal | RerunAfter {
    const { caller, config, request } = context;
    const ended = task && checkOpen(task, tx.now);
    if (ended) return ended;
    if (request.signal?.aborted) return refuse('cancelled', 'The call was cancelled before it was sent.');
    const type = task && findTaskType(caller, config, task.type);
    if (type instanceof Refusal) return type;
    const signedOut = this.#isSignedIn(context, task, type);
    if (signedOut) return signedOut;
    const tool = findTool(this.#catalogue, context, type, task?.userId ?? request.userId);
    if (tool instanceof Refusal) return tool;
    const loading = tool.effect === 'write' ? tx.useSubject() : undefined;
    if (loading) return loading;

    const { callId, deliberate, taskRepeatOf, recipient, memo } = context;
    const { identity = this.#identityOf(context, task), resends, approved } = known;
    // The fields are spelled out, since an object that is built with a spread is slow to make.
    const checkContext: CheckContext = {
      caller,
      config,
      request,
      callId,
      deliberate,
      taskRepeatOf,
      recipient,
      memo,
      tx,
      task,
      type,
      tool,
      identity,
      originalInOtherTask: undefined,
      resends,
      approved,
      approvalReasons: [],
      charges: undefined,
      onRecorded: undefined,
    };
    for (const check of this.#checks) {
      const verdict = check(checkContext);
      if (verdict) return verdict;
    }
    return checkContext;
  }

  /** Arguments for a request's tool, under the names that its server has for them. */
  ownArguments(config: Config, request: Omit<CallRequest, 'args'>, args: JsonObject, task?: Task): JsonObject {
    const type = task && entry(config.task_types, task.type);
    const version = request.version ?? (type && entry(type.versions, request.tool));
    const tool = this.#catalogue.getFor(task?.userId ?? request.userId, request.tool, version);
    return tool?.input.names.toOwn(args) ?? args;
  }

  /** Journals a refusal, with at most an excerpt of the call, and returns what the caller is told. */
  recordRefusal(tx: JournalTransaction, context: CallContext, refusal: Refusal, approvalId?: string): Refusal {
    // The refusal of an approved call is always recorded, since a retry is answered from it.
    if (!approvalId && !recordsUnsent(tx.state)) return refusal;
    const { args, tool, ...fields } = callFieldsOf(context, tx.state.task);
    let told = refusalWithoutSecrets(refusal, tx.state);
    const { kept, record } = refusedRequest(args, told, () => {
      const deps = { config: { current: context.config }, catalogue: this.#catalogue };
      told = maskCallRefusal(deps, told, context.request, tx.state);
      return told;
    });
    const call = { ...fields, tool: excerpt(tool), args: kept, ...(approvalId && { approval_id: approvalId }) };
    tx.record('call.refused', { ...record, ...call }, context.caller);
    return told;
  }

  /**
   * The call that a request stands for: the write that `task_repeat` names, or the request with its masks resolved and
   * its arguments under the server's own names.
   */
  #resolveRequest(tx: JournalTransaction, context: CallContext, task?: Task): CallContext | Refusal | RerunAfter {
    const { request } = context;
    if (task && request.tool === REPEAT_TOOL) return asRepeatedWrite(tx, task, context);
    const real = realArguments(this.#keyedMasks, tx, context, this.#catalogue.get(request.tool));
    if (real instanceof Refusal || real instanceof RerunAfter) return real;
    const args = this.ownArguments(context.config, request, real, task);
    return args === request.args ? context : { ...context, request: { ...request, args } };
  }

  #identityOf({ caller, request }: CallContext, task: Task | undefined): CallIdentity {
    const userId = task?.userId ?? request.userId;
    const fields = this.#catalogue.getFor(userId, request.tool)?.identity;
    return new CallIdentity(userId ?? [caller.key], request.tool, request.args, fields);
  }

  /** A retry is recognised by its id, which the journal then knows, or else by its identity. */
  #answerRetry(
    tx: JournalTransaction,
    context: CallContext,
    identity: CallIdentity,
    known: LedgerEntry | undefined,
  ): Answer | RerunAfter | undefined {
    const reused = known && checkSameCall(known, identity.fingerprint);
    if (reused) return this.recordRefusal(tx, context, reused);
    const fromOtherJournal = RetrySearch.joinedBy(context);
    if (fromOtherJournal) return this.#join(tx, context, identity, fromOtherJournal);
    if (known && !maySendAgain(known)) return this.#retries.byId(tx, known, context);

    const answer = this.#retries.byIdentity(tx, context, identity);
    if (answer instanceof RerunAfter) return answer;
    if (answer) return this.#join(tx, context, identity, { answer: asRepeat(answer), journalId: tx.state.id });
    // A task that has ended passes no checks, but may still ask after a call of another task that it was waiting on.
    const { task, calls } = tx.state;
    const joined = task && task.status(tx.now) !== 'open' && calls.lastRetryLike(identity);
    if (joined && joined.first_in) return this.#retries.byId(tx, { joined }, context);
  }

  #refuse(
    tx: JournalTransaction,
    context: CallContext,
    identity: CallIdentity,
    refusal: Refusal,
  ): Refusal | RerunAfter {
    const first = context.deliberate ? undefined : tx.state.calls.withIdentity(identity).findLast(wouldWriteTwice);
    const told = first ? withEarlierWrite(this.#journals, refusal, first, this.#catalogue.get(identity.tool)) : refusal;
    return told instanceof RerunAfter ? told : this.recordRefusal(tx, context, told);
  }

  /** Records that a retry was answered from its first call, so that the retry's own id leads to that answer too. */
  #join(
    tx: JournalTransaction,
    context: CallContext,
    { fingerprint }: CallIdentity,
    { answer, journalId }: JoinedAnswer,
  ): Answer {
    const { id, task } = tx.state;
    const { callId, request } = context;
    const first_in = journalId === id ? undefined : journalId;
    if (first_in)
      markUntrusted(tx, untrustedSourcesShown(this.#catalogue.get(request.tool), request.tool, resultIn(answer)));
    const isPoll = !first_in && !(answer instanceof Refusal) && answer.status === 'pending';
    // Nothing could refer to a retry that has no id, so one outside a task, or one that polls a held call, is not
    // recorded.
    if (request.callId === undefined && (!task || isPoll)) return answer;
    if (!entryFor(tx.state, callId) && recordsUnsent(tx.state)) {
      // Only a retry in an open task may have to be recognised by its arguments later.
      const args = task?.ended ? excerpt(request.args) : request.args;
      tx.record('call.joined', {
        ...callFieldsOf(context, task),
        args,
        truncated: args === request.args ? undefined : true,
        ...fingerprintField(fingerprint),
        repeat_of: callIdIn(answer),
        first_in,
      });
    }
    return first_in && !(answer instanceof Refusal) ? { ...answer, callId, journalId: id } : answer;
  }

  #askForApproval(checkContext: CheckContext): Answer {
    const { tx, config, task, tool, identity, taskRepeatOf, deliberate, approvalReasons: reasons } = checkContext;
    const approval_id = readableId('ap', tx.now);
    const expires_at = tx.now + Math.ceil(config.approvals.expire_after);
    tx.record('approval.opened', {
      approval_id,
      kind: awaitedKind(reasons) ?? 'rule',
      ...callFieldsOf(checkContext, task),
      version: tool.version,
      ...fingerprintField(identity.fingerprint),
      identity: identity.fields && identity.digest,
      repeats: taskRepeatOf,
      reasons: withoutSentSecrets(reasons, tx.state),
      expires_at,
      deliberate: deliberate || undefined,
    });
    checkContext.onRecorded?.();
    return heldCallAnswer(tx.state.id, tx.state.approvals.get(approval_id) as Approval);
  }
}
