import { z } from 'zod';
import { call } from './calls.ts';
import { decisionReason, identifier, jsonObject, nextPage, pageSize, problem, timestamp } from './common.ts';
import { type ContractGroup, named } from './contract.ts';

export const approvalKind = z.enum(['rule', 'confirmation', 'unknown_outcome']);
export type ApprovalKind = z.output<typeof approvalKind>;

/** The kinds that hold a call back. An overseer decides a `rule`, and the task's user a `confirmation`. */
export type HoldKind = Exclude<ApprovalKind, 'unknown_outcome'>;

/** What a person may decide about each kind of approval. */
export const DECISIONS = {
  rule: ['approve', 'reject'],
  confirmation: ['approve', 'reject'],
  unknown_outcome: ['happened', 'did_not_happen', 'resend'],
} as const satisfies Record<ApprovalKind, unknown>;

const decision = z.enum([...DECISIONS.rule, ...DECISIONS.unknown_outcome]);

/** A person's decision, or what ended an approval without one. */
const verdict = z.enum([...decision.options, 'expired', 'voided', 'settled']);
export type ApprovalVerdict = z.output<typeof verdict>;

const decideRequest = z.strictObject({
  decision,
  reason: decisionReason,
  args: jsonObject.optional().describe('With `approve`: all the arguments to send instead. They are checked afresh.'),
  revision: z.int().min(0).optional().describe('The one that the person saw. If it has changed since, gives 409.'),
  on_behalf_of: identifier.optional().describe('The person whose decision this is. It needs `relay_decisions`.'),
});
export type DecideRequest = z.output<typeof decideRequest>;

const approvalsRequest = z.strictObject({
  state_id: identifier.optional(),
  after: identifier.optional(),
  limit: pageSize(1000).default(1000),
});
export type ApprovalsRequest = z.output<typeof approvalsRequest>;

const reason = z.object({
  rule: z.string().optional(),
  message: z.string(),
  hint: z.string().optional().describe('What the model is told in place of the message. It holds no argument.'),
  confirm: z.literal(true).optional().describe("Set if the task's user is to be asked, and not an overseer."),
  approvers: z.array(z.string()).optional().describe('The roles that may approve. Left out: any overseer.'),
  quorum: z.int().optional().describe('How many different people must approve. Left out: one.'),
});
export type ApprovalReason = z.output<typeof reason>;

const vote = z.object({
  kind: approvalKind,
  by: z.string(),
  on_behalf_of: z.string().optional(),
  at: timestamp,
  reason: z.string().optional(),
});

const approval = named(
  'Approval',
  z.object({
    id: z.string(),
    kind: approvalKind,
    status: z.enum(['open', 'decided']),
    state_id: z.string().describe('The task, or the journal of a call outside any task.'),
    task_type: z.string().nullable(),
    user_id: z.string().nullable(),
    tool_call_id: z.string(),
    tool: z.string(),
    version: z.union([z.string(), z.number()]),
    args: jsonObject,
    requested_args: jsonObject.optional().describe('Set if `args` were edited: those that the caller gave.'),
    revision: z.int().describe('Goes up when it is edited, and when it gains a reason.'),
    reasons: z
      .array(reason)
      .describe('The rules that asked, with their messages; for an unknown outcome, what happened.'),
    votes: z.array(vote).describe('Those who have said yes to these arguments, while more were needed.'),
    requested_by: z.string(),
    created_at: timestamp,
    expires_at: timestamp.nullable(),
    decision: verdict.optional(),
    decided_by: z.string().optional(),
    on_behalf_of: z.string().optional(),
    decided_at: timestamp.optional(),
    reason: z.string().optional(),
  }),
);
export type ApprovalView = z.output<typeof approval>;

const approvalList = named('ApprovalList', z.object({ approvals: z.array(approval), next: nextPage }));
export type ApprovalList = z.output<typeof approvalList>;

const decidedApproval = named(
  'DecidedApproval',
  approval.extend({
    result: call.optional().describe('What came of the call, if the decision was to send it.'),
    refusal: problem.optional().describe('Why that call has no result.'),
  }),
);

export const approvalContracts = {
  'GET /approvals': {
    operationId: 'listApprovals',
    summary: 'List open approvals, oldest first',
    query: approvalsRequest,
    response: approvalList,
  },
  'GET /approvals/{id}': {
    operationId: 'getApproval',
    summary: 'Read an approval',
    response: approval,
  },
  'POST /approvals/{id}': {
    operationId: 'decideApproval',
    summary: 'Decide an approval',
    body: decideRequest,
    response: decidedApproval,
  },
} satisfies ContractGroup;
