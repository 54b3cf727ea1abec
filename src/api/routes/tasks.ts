import { parse } from '../../issues.ts';
import { askingIntentRequest } from '../../output/requests.ts';
import { identifier, listRequest, openRequest, rollbackRequest, updateRequest } from '../../tasks/requests.ts';
import { route } from '../route.ts';

export const taskRoutes = [
  route({
    method: 'POST',
    path: '/state',
    summary: 'Open a task',
    body: openRequest,
    status: 201,
    handle: ({ gateway, caller, body, headers }) =>
      gateway.tasks.open(caller, body, parse(identifier.optional(), headers['idempotency-key'], 'Idempotency-Key')),
  }),
  route({
    method: 'GET',
    path: '/state',
    summary: 'List tasks, newest first',
    query: listRequest,
    handle: ({ gateway, caller, query }) => gateway.tasks.list(caller, query),
  }),
  route({
    method: 'GET',
    path: '/state/:id',
    summary: 'Read a task',
    handle: ({ gateway, caller, id }) => gateway.tasks.read(caller, id),
  }),
  route({
    method: 'PATCH',
    path: '/state/:id',
    summary: 'Add context, move the deadline or get a token',
    body: updateRequest,
    handle: ({ gateway, caller, id, body }) => gateway.tasks.update(caller, id, body),
  }),
  route({
    method: 'DELETE',
    path: '/state/:id',
    summary: 'Close a task',
    handle: ({ gateway, caller, id }) => gateway.tasks.close(caller, id),
  }),
  route({
    method: 'POST',
    path: '/state/:id/rollback',
    summary: 'Take the context and intent back to an earlier point',
    body: rollbackRequest,
    handle: ({ gateway, caller, id, body }) => gateway.tasks.rollBack(caller, id, body),
  }),
  route({
    method: 'POST',
    path: '/intent',
    summary: 'Declare the step that a task is on',
    body: askingIntentRequest,
    handle: ({ gateway, caller, body: { ask, ...request } }) =>
      (ask ? gateway.extractor : gateway.intents).declare(caller, request),
  }),
];
