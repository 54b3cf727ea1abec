import type { LiveConfig } from '../../config/live.ts';
import type { Store } from '../../infra/store/store.ts';
import type { ApprovalList, ApprovalsRequest, ApprovalView } from '../../lib/contracts/approvals.ts';
import type { OutcomeRequest, SettledCall } from '../../lib/contracts/calls.ts';
import type { ApprovalReview } from '../../lib/contracts/reviews.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import type { Clock } from '../../lib/runtime.ts';
import type { Access } from '../auth/access.ts';
import { type Caller, requireKey } from '../auth/caller.ts';
import { canRead, taskIdFor, taskNotFound, visibilityOf } from '../auth/visibility.ts';
import type { Calls } from '../calls/calls.ts';
import { directJournalId, noDirectCall } from '../calls/direct.ts';
import { entryFor } from '../calls/ledger.ts';
import { answerShownTo } from '../calls/masking/answers.ts';
import { refusalWithoutSecrets } from '../calls/masking/refusals.ts';
import type { ResultMasks } from '../calls/masking/result-masks.ts';
import { recordSettlement } from '../calls/outcomes.ts';
import { Recipient } from '../calls/recipient.ts';
import { heldCallAnswer } from '../calls/results.ts';
import type { Answer, CallContext, CallRequest, CallResult, CheckContext } from '../calls/types.ts';
import { expireApprovals } from '../journal/close-approvals.ts';
import { bySystem, type Journals, skipIfDamaged } from '../journal/journals.ts';
import { type JournalTransaction, RerunAfter } from '../journal/transaction.ts';
import type { Approval } from '../state/approvals.ts';
import { outcomeOf } from '../state/calls.ts';
import type { State } from '../state/state.ts';
import type { Catalogue } from '../tools/catalogue.ts';
import { type Decision, requireDecider, requireNotOwner } from './deciders.ts';
import { recordDecision, requireAnswers, settle } from './decisions.ts';
import { editRefused, isEdit, recordEdit, resolveEdit } from './edits.ts';
import { reviewOf } from './review.ts';
import { approvalView } from './views.ts';
import { recordVoteUnlessLast, requireFirstVote } from './votes.ts';

export interface DecisionResult {
  approval: ApprovalView;
  /** What came of the call, if the decision was to send it. */
  outcome?: CallResult | Refusal;
}

/** A decision to send a call. It lasts over all the times that its transaction is run. */
interface Sending extends Pick<CallContext, 'memo'>, Pick<CallRequest, 'peer'> {
  decider: Caller;
  request: Decision;
}

interface ApprovalsDeps {
  config: LiveConfig;
  store: Store;
  access: Access;
  journals: Journals;
  catalogue: Catalogue;
  masks: ResultMasks;
  clock: Clock;
}

/** Calls that wait for a person: those that are held, and writes whose outcome is unknown. */
export class Approvals {
  readonly #deps: ApprovalsDeps;
  readonly #calls: Calls;

  constructor(deps: ApprovalsDeps, calls: Calls) {
    this.#deps = deps;
    this.#calls = calls;
  }

  /** The open approvals that the caller may see, oldest first. */
  async list(caller: Caller, { state_id, after, limit }: ApprovalsRequest): Promise<ApprovalList> {
    const { store, journals, config } = this.#deps;
    const journalId = taskIdFor(caller, state_id);
    if (journalId && !(await journals.read(journalId, (state) => canRead(caller, state))))
      throw taskNotFound(journalId);
    const visible = journalId ? undefined : visibilityOf(caller, config.current);
    const rows = await store.approvals.open({ visible, journalId, after, limit: limit + 1 });
    const views = await Promise.all(
      rows.slice(0, limit).map((row) => this.#view(caller, row.journal_id, row.id).catch(skipIfDamaged)),
    );
    return {
      approvals: views.filter((view): view is ApprovalView => view?.status === 'open'),
      next: rows.length > limit ? rows[limit - 1]?.id : undefined,
    };
  }

  async get(caller: Caller, id: string): Promise<ApprovalView> {
    return this.#view(caller, await this.#journalOf(id), id);
  }

  /** What a person needs beside the approval itself in order to decide it. */
  async review(caller: Caller, id: string): Promise<ApprovalReview> {
    requireKey(caller, 'review an approval');
    const finish = await this.#deps.journals.decide(await this.#journalOf(id), caller, (tx) => {
      const approval = toRead(tx.state, caller, id);
      return tx.useSubject('whole') ?? reviewOf(this.#deps, caller, tx, approval);
    });
    return finish();
  }

  /**
   * Records a decision. One that sends the call is stored in the same append that starts it, so it is used once. `peer`
   * is the client that waits for the call, which its server may then ask questions of.
   */
  async decide(decider: Caller, id: string, request: Decision, peer?: CallRequest['peer']): Promise<DecisionResult> {
    const journalId = await this.#journalOf(id);
    if (request.decision === 'approve' || request.decision === 'resend')
      return this.#approve(journalId, id, { decider, request, peer, memo: new Map() });
    return this.#deps.journals.decide<DecisionResult>(journalId, decider, (tx) => {
      const approval = toDecide(tx, decider, id, request);
      return settle(tx, approval, request) ?? { approval: approvalView(tx.state, approval) };
    });
  }

  /** Records what a person found out about a write that may have run. */
  async settleCall(decider: Caller, callId: string, request: OutcomeRequest): Promise<SettledCall> {
    const { state_id, outcome, reason } = request;
    requireKey(decider, 'say what came of a write');
    const journalId = state_id ?? directJournalId(decider.key, callId);
    return this.#deps.journals.decide(journalId, decider, (tx) => {
      const { state } = tx;
      if (!canRead(decider, state)) throw state_id ? taskNotFound(state_id) : noDirectCall();
      requireNotOwner(decider, state);
      const call = entryFor(state, callId)?.call;
      if (!call) throw refuse('not_found', 'No call with this tool_call_id was sent.');
      const { tool_call_id, tool } = call.start;
      const openQuestion = state.approvals.unknownOutcomeOf(tool_call_id);
      if (!openQuestion && call.effectOfError !== 'uncertain')
        throw refuse('conflict', `The outcome of this call of ${tool} is not in question.`, {
          outcome: outcomeOf(call),
        });
      const loading = tx.useSubject();
      if (loading) return loading;
      if (openQuestion) settle(tx, openQuestion, { decision: outcome, reason });
      else recordSettlement(tx, call, { outcome, reason });
      return { tool_call_id, state_id: journalId, outcome, decided_by: decider.actor };
    });
  }

  expire(journalId: string): Promise<void> {
    return this.#deps.journals.decide(journalId, bySystem(), expireApprovals);
  }

  async #approve(journalId: string, id: string, sending: Sending): Promise<DecisionResult> {
    const { decider, request } = sending;
    // The view is taken with the decision, since the journal may have been erased by the time that the call has ended.
    let view!: ApprovalView;
    const sent = await this.#calls.dispatcher.run(journalId, decider, (tx) => {
      const { state } = tx;
      const approval = toDecide(tx, decider, id, request);
      const verdict = this.#admit(tx, approval, { ...sending, request: this.#resolved(request, state, approval) });
      // A vote may have opened it again, as another object.
      view = approvalView(state, state.approvals.get(id) ?? approval);
      return verdict;
    });
    if (view.status === 'open') return { approval: view };
    return this.#deps.journals.read(journalId, (state) => {
      const outcome = answerShownTo(this.#deps, decider, state, sent);
      // If the call never reached its server, its approval was opened again.
      const isOpenAgain = !state.erased && !state.approvals.get(id)?.decision;
      if (!(outcome instanceof Refusal && isOpenAgain)) return { approval: view, outcome };
      const hint = 'The approval is still open. Try again later.';
      throw refuse(outcome.code, outcome.message, { ...outcome.details, hint });
    });
  }

  #resolved(request: Decision, state: State, approval: Approval): Decision {
    if (!request.args) return request;
    const { tool, version, user_id: userId } = approval.opened;
    const args = resolveEdit(request.args, state, approval, (changes) =>
      this.#calls.pipeline.ownArguments(this.#deps.config.current, { tool, version, userId }, changes, state.task),
    );
    return { ...request, args };
  }

  /** Runs the checks again, under the role that the call's key has now. */
  #admit(
    tx: JournalTransaction,
    approval: Approval,
    { decider, request, peer, memo }: Sending,
  ): CheckContext | Answer | RerunAfter {
    const { opened } = approval;
    const { task, calls } = tx.state;
    const resends = opened.kind === 'unknown_outcome' ? calls.withId(opened.tool_call_id) : undefined;
    const { traceId, traceparent } = tx.cause;
    const caller = this.#deps.access.resume(resends?.actor ?? approval.actor, traceId, traceparent);
    if (!caller) throw refuse('forbidden', 'The key that made this call has been removed, so the call cannot be sent.');
    const wasEdited = isEdit(approval, request);
    if (!wasEdited) requireFirstVote(decider, approval, request);
    const { tool, user_id: userId, version } = opened;
    const call: CallRequest = { tool, args: request.args ?? opened.args, userId, version, peer };
    const context: CallContext = {
      caller,
      config: this.#deps.config.current,
      request: call,
      callId: opened.tool_call_id,
      // The caller meant to repeat its own call, and not whichever call a person has made of it.
      deliberate: !!opened.deliberate && !wasEdited && !opened.requested,
      taskRepeatOf: opened.repeats,
      recipient: new Recipient(call, this.#deps.clock, true),
      memo,
    };
    const verdict = this.#calls.pipeline.check(tx, context, task, { approved: approval, resends });
    if (verdict instanceof RerunAfter) return verdict;
    if (verdict instanceof Refusal) {
      // The answer that a repeat holds is for the caller, and not for the person who decides.
      delete verdict.details.answer;
      if (wasEdited) throw editRefused(refusalWithoutSecrets(verdict, tx.state));
      // A refusal that may not last, or any refusal of a resend, leaves the approval open.
      if (resends || verdict.details.retry_after || verdict.details.login || verdict.status >= 500)
        throw refusalWithoutSecrets(verdict, tx.state);
      recordDecision(tx, approval, request);
      return this.#calls.pipeline.recordRefusal(tx, context, verdict, approval.id);
    }
    if (wasEdited) recordEdit(verdict, approval, request);
    const reasonsNow = verdict.approvalReasons;
    if (recordVoteUnlessLast(tx, decider, approval, request, { reasonsNow, wasEdited }))
      return heldCallAnswer(tx.state.id, approval);
    recordDecision(tx, approval, request);
    return verdict;
  }

  async #journalOf(id: string): Promise<string> {
    const row = await this.#deps.store.approvals.get(id);
    if (!row) throw notFound(id);
    return row.journal_id;
  }

  #view(caller: Caller, journalId: string, id: string): Promise<ApprovalView> {
    const { journals, masks } = this.#deps;
    return journals.read(journalId, (state) => {
      const view = approvalView(state, toRead(state, caller, id));
      // A token is in a model's hands, so it is not shown a secret that a program or a person put into the call.
      if (!caller.tokenTaskId || (view.requested_by === caller.actor && !view.requested_args)) return view;
      const { server } = masks.sourceOf(state, view.tool_call_id, view.tool);
      const { args, requested_args, reasons } = view;
      const pass = masks.pass({ key: caller.key, userId: state.origin?.userId, server }, state);
      return { ...view, ...pass.mask({ args, requested_args, reasons }, true) };
    });
  }
}

function notFound(id: string): Refusal {
  return refuse('not_found', `There is no approval ${id}.`);
}

function toRead(state: State, caller: Caller, id: string): Approval {
  const approval = state.approvals.get(id);
  if (!approval || !canRead(caller, state)) throw notFound(id);
  return approval;
}

function toDecide(tx: JournalTransaction, decider: Caller, id: string, request: Decision): Approval {
  const approval = toRead(tx.state, decider, id);
  requireDecider(decider, tx.state, approval, request);
  expireApprovals(tx);
  requireAnswers(approval, request);
  return approval;
}
