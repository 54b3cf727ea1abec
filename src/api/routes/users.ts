import { z } from 'zod';
import { saveRequest } from '../../memory/memory.ts';
import { route } from '../route.ts';

export const userRoutes = [
  route({
    method: 'GET',
    path: '/state/:id/memory',
    summary: "Read the facts of a task's user",
    handle: ({ gateway, caller, id }) => gateway.memory.read(caller, id),
  }),
  route({
    method: 'PATCH',
    path: '/state/:id/memory',
    summary: "Save or forget facts of a task's user",
    body: saveRequest,
    handle: ({ gateway, caller, id, body }) => gateway.memory.save(caller, id, body.facts),
  }),
  route({
    method: 'GET',
    path: '/users/:id/memory',
    summary: "Read a user's facts",
    handle: ({ gateway, caller, id }) => gateway.memory.readUser(caller, id),
  }),
  route({
    method: 'DELETE',
    path: '/users/:id',
    summary: 'Erase a user',
    query: z.strictObject({
      compact: z
        .stringbool()
        .default(true)
        .describe("False leaves SQLite's file as it is, for all but the last of many."),
    }),
    handle: ({ gateway, caller, id, query }) => gateway.erasure.eraseUser(caller, id, query),
  }),
];
