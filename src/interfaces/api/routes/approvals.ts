import { callView } from '../../../core/calls/views.ts';
import type { approvalContracts } from '../../../lib/contracts/approvals.ts';
import { Refusal } from '../../../lib/refusal.ts';
import type { Handlers } from '../route.ts';

export const approvalHandlers: Handlers<typeof approvalContracts> = {
  'GET /approvals': ({ gateway, caller, query }) => gateway.approvals.list(caller, query),
  'GET /approvals/{id}': ({ gateway, caller, id }) => gateway.approvals.get(caller, id),
  'POST /approvals/{id}': async ({ gateway, caller, id, body }) => {
    const { approval, outcome } = await gateway.approvals.decide(caller, id, body);
    return outcome instanceof Refusal
      ? { ...approval, refusal: outcome.toProblem() }
      : { ...approval, result: outcome && callView(outcome) };
  },
};
