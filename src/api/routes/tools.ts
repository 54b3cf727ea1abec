import { z } from 'zod';
import { jsonObject } from '../../config/task-types.ts';
import { identifier } from '../../tasks/requests.ts';
import { Answer, route } from '../route.ts';

export const toolRoutes = [
  route({
    method: 'GET',
    path: '/tools',
    summary: 'List the tools that the caller may use',
    query: z.strictObject({ state_id: identifier.optional() }),
    handle: ({ gateway, caller, query }) => gateway.tools.list(caller, query.state_id),
  }),
  route({
    method: 'GET',
    path: '/tools/:id',
    summary: "Read a tool's versions and what changed in each",
    handle: ({ gateway, caller, id }) => gateway.tools.read(caller, id),
  }),
  route({
    method: 'PUT',
    path: '/tools/:id',
    summary: 'Register an HTTP tool, or a new version of one',
    body: jsonObject,
    handle: async ({ gateway, caller, id, body }) => {
      const { created, tool } = await gateway.tools.register(caller, id, body);
      return new Answer(created ? 201 : 200, tool);
    },
  }),
  route({
    method: 'DELETE',
    path: '/tools/:id',
    summary: 'Withdraw a registered tool',
    handle: ({ gateway, caller, id }) => gateway.tools.withdraw(caller, id),
  }),
  route({
    method: 'POST',
    path: '/tools/:id/accept',
    summary: 'Accept the held contract of a pinned tool',
    body: z.strictObject({ version: identifier, reason: z.string().max(2000).optional() }),
    handle: ({ gateway, caller, id, body }) => gateway.tools.accept(caller, id, body.version, body.reason),
  }),
];
