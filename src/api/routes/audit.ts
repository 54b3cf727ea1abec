import { z } from 'zod';
import { exportedHead, exportHeads, verifyHeads } from '../../journal/heads.ts';
import { JOURNALS_A_PAGE } from '../../journal/verify.ts';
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
    path: '/audit/heads',
    summary: 'Export where every journal ends, a page at a time',
    query: z.strictObject({ after: identifier.optional() }),
    handle: ({ gateway, caller, query }) => exportHeads(gateway, caller, query.after),
  }),
  route({
    method: 'POST',
    path: '/audit/heads',
    summary: 'Verify journals against heads that were exported',
    body: z.strictObject({ heads: z.array(exportedHead).max(JOURNALS_A_PAGE) }),
    handle: ({ gateway, caller, body }) => verifyHeads(gateway, caller, body.heads),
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
      limit: z.coerce.number().int().min(1).max(10_000).optional().describe('Events a page; 1,000 unless given.'),
      unmasked: z.stringbool().default(false).describe('Needs `unmask` in the role, and is recorded in the journal.'),
    }),
    handle: ({ gateway, caller, id, query }) => gateway.audit.read(caller, id, query.after, query),
  }),
];
