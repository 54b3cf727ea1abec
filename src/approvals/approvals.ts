import { z } from 'zod';
import { type Caller, isAdmin, requireKey } from '../access/caller.ts';
import { canRead, taskIdFor, taskNotFound, visibilityOf } from '../access/visibility.ts';
import type { Calls } from '../calls/calls.ts';
import { recordEnding } from '../calls/endings.ts';
import type { Call } from '../calls/log.ts';
import { factsOf } from '../calls/pipeline.ts';
import type { Attempt, CallResult, Passage } from '../calls/types.ts';
import type { Core } from '../core.ts';
import { Again, type Draft } from '../journal/draft.ts';
import type { ApprovalKind, Ending } from '../journal/events.ts';
import { bySystem, skipIfDamaged } from '../journal/journals.ts';
import { answerShownTo } from '../privacy/answers.ts';
import { Refusal, refuse } from '../refusal.ts';
import { textResult } from '../servers/results.ts';
import { identifier } from '../tasks/requests.ts';
import type { State } from '../tasks/state.ts';
import { expireApprovals } from './closing.ts';
import type { Approval } from './log.ts';
import { type ApprovalView, approvalView } from './views.ts';

const DECISIONS = {
  rule: ['approve', 'reject'],
  unknown_outcome: ['happened', 'did_not_happen', 'resend'],
} as const satisfies Record<ApprovalKind, unknown>;

export const decideRequest = z.strictObject({
  decision: z.enum([...DECISIONS.rule, ...DECISIONS.unknown_outcome]),
  reason: z.string().max(10_000).optional(),
});

export const approvalsRequest = z.strictObject({
  state_id: identifier.optional(),
  after: identifier.optional(),
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
});

type DecideRequest = z.output<typeof decideRequest>;

export interface Decided {
  approval: ApprovalView;
  /** What came of the call, if the decision was to send it. */
  outcome?: CallResult | Refusal;
}

/** Calls that wait for a person: those that a rule held, and writes whose outcome is unknown. */
export class Approvals {
  readonly #core: Core;
  readonly #calls: Calls;

  constructor(core: Core, calls: Calls) {
    this.#core = core;
    this.#calls = calls;
  }

  /** The open ones that the caller may see, oldest first. */
  async list(
    caller: Caller,
    { state_id, after, limit }: z.output<typeof approvalsRequest>,
  ): Promise<{ approvals: ApprovalView[]; next?: string }> {
    const { store, journals, config } = this.#core;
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

  /** Records a decision. One that sends the call is stored in the same append that starts it, so it is used once. */
  async decide(decider: Caller, id: string, request: DecideRequest): Promise<Decided> {
    const journalId = await this.#journalOf(id);
    const { journals } = this.#core;
    let outcome: Decided['outcome'];
    if (request.decision === 'approve' || request.decision === 'resend') {
      const memo = new Map();
      const sent = await this.#calls.dispatcher.run(journalId, decider, (draft) =>
        this.#send(draft, toDecide(draft, decider, id, request), request, memo),
      );
      outcome = await journals.read(journalId, (state) => answerShownTo(this.#core, decider, state, sent));
    } else {
      await journals.decide(journalId, decider, (draft) =>
        settle(draft, toDecide(draft, decider, id, request), request),
      );
    }
    return { approval: await this.#view(decider, journalId, id), outcome };
  }

  expire(journalId: string): Promise<void> {
    return this.#core.journals.decide(journalId, bySystem(), expireApprovals);
  }

  /** Checks the call again, as its caller stands now. */
  #send(draft: Draft, approval: Approval, request: DecideRequest, memo: Passage['memo']): Attempt | Refusal | Again {
    const { ask } = approval;
    const { task, calls } = draft.state;
    const resends = ask.kind === 'unknown_outcome' ? calls.withId(ask.tool_call_id) : undefined;
    const { traceId, traceparent } = draft.cause;
    const caller = this.#core.access.resume(resends?.actor ?? approval.actor, traceId, traceparent);
    if (!caller) throw refuse('forbidden', 'The key that made this call has been removed, so the call cannot be sent.');
    const call = { tool: ask.tool, args: ask.args, userId: ask.user_id, version: ask.version };
    const passage: Passage = {
      caller,
      config: this.#core.config.current,
      request: call,
      callId: ask.tool_call_id,
      memo,
    };
    const verdict = this.#calls.pipeline.check(draft, passage, task, { print: ask.print, approved: approval, resends });
    if (verdict instanceof Again) return verdict;
    // What may pass in a moment, and any doubt about a write, leaves the approval open.
    if (verdict instanceof Refusal && (resends || verdict.status === 429 || verdict.status >= 500)) throw verdict;

    draft.record('approval.decided', { approval_id: approval.id, ...request });
    if (verdict instanceof Refusal)
      draft.record(
        'call.refused',
        { ...factsOf(passage, task), ...verdict.toRecord(), approval_id: approval.id },
        caller,
      );
    return verdict;
  }

  async #journalOf(id: string): Promise<string> {
    const row = await this.#core.store.approvals.get(id);
    if (!row) throw notFound(id);
    return row.journal_id;
  }

  #view(caller: Caller, journalId: string, id: string): Promise<ApprovalView> {
    return this.#core.journals.read(journalId, (state) => approvalView(state, toRead(state, caller, id)));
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

function toDecide(draft: Draft, decider: Caller, id: string, { decision }: DecideRequest): Approval {
  const approval = toRead(draft.state, decider, id);
  requireKey(decider, 'decide approvals');
  if (decider.key === draft.state.origin?.owner && !isAdmin(decider)) {
    throw refuse('forbidden', 'A key cannot decide an approval of its own call.', {
      hint: 'Ask someone who oversees this task type.',
    });
  }
  expireApprovals(draft);
  if (approval.decision?.verdict === 'expired') throw refuse('approval_expired', `Approval ${id} has expired.`);
  if (approval.decision)
    throw refuse(
      'already_decided',
      `Approval ${id} is no longer open: ${approval.decision.verdict}, by ${approval.decision.by}.`,
    );
  const fitting: readonly string[] = DECISIONS[approval.ask.kind];
  if (fitting.includes(decision)) return approval;
  throw refuse('invalid_request', `${decision} does not answer an approval of kind ${approval.ask.kind}.`, {
    errors: [{ path: 'decision', message: `expected one of: ${fitting.join(', ')}` }],
  });
}

/** Records a decision that sends nothing. */
function settle(draft: Draft, { id, ask }: Approval, request: DecideRequest): Again | undefined {
  const again = ask.kind === 'unknown_outcome' ? draft.useSubject() : undefined;
  if (again) return again;
  draft.record('approval.decided', { approval_id: id, ...request });
  if (ask.kind !== 'unknown_outcome') return;
  const ending: Ending =
    request.decision === 'happened'
      ? {
          status: 'success',
          result: textResult(`A person confirmed that this call of ${ask.tool} ran. Its own result was lost.`),
        }
      : {
          status: 'failed',
          refusal: refuse('server_failed', `A person confirmed that this call of ${ask.tool} did not run.`, {
            hint: 'It may be made again.',
          }).toRecord(),
        };
  recordEnding(draft, draft.state.calls.withId(ask.tool_call_id) as Call, ending);
}
