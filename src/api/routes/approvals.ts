import { approvalsRequest, decideRequest } from '../../approvals/approvals.ts';
import { callView } from '../../calls/views.ts';
import { Refusal } from '../../refusal.ts';
import { route } from '../route.ts';

export const approvalRoutes = [
  route({
    method: 'GET',
    path: '/approvals',
    summary: 'List open approvals, oldest first',
    query: approvalsRequest,
    handle: ({ gateway, caller, query }) => gateway.approvals.list(caller, query),
  }),
  route({
    method: 'GET',
    path: '/approvals/:id',
    summary: 'Read an approval',
    handle: ({ gateway, caller, id }) => gateway.approvals.get(caller, id),
  }),
  route({
    method: 'POST',
    path: '/approvals/:id',
    summary: 'Decide an approval',
    body: decideRequest,
    handle: async ({ gateway, caller, id, body }) => {
      const { approval, outcome } = await gateway.approvals.decide(caller, id, body);
      return outcome instanceof Refusal
        ? { ...approval, refusal: outcome.toProblem() }
        : { ...approval, result: outcome && callView(outcome) };
    },
  }),
];
