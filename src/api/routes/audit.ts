import { z } from 'zod';
import { identifier } from '../../tasks/requests.ts';
import { route } from '../route.ts';

export const auditRoutes = [
  route({
    method: 'GET',
    path: '/audit/verify',
    summary: 'Verify every journal, a page at a time',
    query: z.strictObject({ after: identifier.optional() }),
    handle: ({ gateway, caller, query }) => gateway.audit.verify(caller, query.after),
  }),
  route({
    method: 'GET',
    path: '/audit/:id',
    summary: 'Read and verify a journal',
    query: z.strictObject({
      after: z.coerce
        .number()
        .int()
        .min(0)
        .max(2 ** 31 - 1)
        .default(0),
      unmasked: z.stringbool().default(false).describe('Needs `unmask` in the role, and is recorded in the journal.'),
    }),
    handle: ({ gateway, caller, id, query }) => gateway.audit.read(caller, id, query.after, query),
  }),
];
