import { z } from 'zod';
import { parse } from '../../issues.ts';
import { hasStopped } from '../../runs/follow.ts';
import { chatRequest, historyRequest, resumeRequest, runsRequest } from '../../runs/requests.ts';
import type { RunView } from '../../runs/views.ts';
import { identifier } from '../../tasks/requests.ts';
import { EventStream } from '../event-stream.ts';
import { Answer, route, type RouteInput } from '../route.ts';

const eventId = z.coerce.number().int().min(0).optional();

function eventsOf(
  { gateway, caller }: RouteInput<unknown, unknown>,
  run: RunView,
  after?: number,
  throughWaits?: boolean,
): EventStream {
  return new EventStream((send, signal) => gateway.runs.follow(caller, run, { after, throughWaits, send, signal }));
}

async function answer(
  { gateway, caller, hangUp }: RouteInput<unknown, unknown>,
  run: RunView,
  wait: boolean,
): Promise<Answer> {
  const view = wait ? await gateway.runs.stopped(caller, run, hangUp()) : run;
  return new Answer(wait && hasStopped(view) ? 200 : 202, view);
}

export const runRoutes = [
  route({
    method: 'POST',
    path: '/api/v1/chat',
    summary: "Send a message to a task type's agent or workflow",
    body: chatRequest,
    handle: async (input) => {
      const { gateway, caller, body, headers } = input;
      const key = parse(identifier.optional(), headers['idempotency-key'], 'Idempotency-Key');
      const after = parse(eventId, headers['last-event-id'], 'Last-Event-ID');
      const run = await gateway.runs.start(caller, body, key);
      return body.stream ? eventsOf(input, run, after) : answer(input, run, body.wait);
    },
  }),
  route({
    method: 'GET',
    path: '/runs',
    summary: 'List runs, newest first',
    query: runsRequest,
    handle: ({ gateway, caller, query }) => gateway.runs.list(caller, query),
  }),
  route({
    method: 'GET',
    path: '/runs/:id',
    summary: 'Read a run',
    handle: ({ gateway, caller, id }) => gateway.runs.read(caller, id),
  }),
  route({
    method: 'GET',
    path: '/runs/:id/events',
    summary: 'Follow a run as server-sent events',
    query: z.strictObject({
      after: eventId.describe('The id of the last event that was received. `Last-Event-ID` does the same.'),
      until: z.enum(['waiting', 'ended']).default('waiting').describe('Whether the stream ends when the run waits.'),
    }),
    handle: async (input) => {
      const { gateway, caller, id, query, headers } = input;
      const after = parse(eventId, headers['last-event-id'], 'Last-Event-ID') ?? query.after;
      return eventsOf(input, await gateway.runs.read(caller, id), after, query.until === 'ended');
    },
  }),
  route({
    method: 'GET',
    path: '/runs/:id/history',
    summary: "Read the graph's state after each step, newest first",
    query: historyRequest,
    handle: ({ gateway, caller, id, query }) => gateway.runs.history(caller, id, query),
  }),
  route({
    method: 'POST',
    path: '/runs/:id/resume',
    summary: 'Answer an interrupt',
    body: resumeRequest,
    handle: async (input) =>
      answer(input, await input.gateway.runs.resume(input.caller, input.id, input.body), input.body.wait),
  }),
  route({
    method: 'POST',
    path: '/runs/:id/cancel',
    summary: 'Cancel a run',
    handle: ({ gateway, caller, id }) => gateway.runs.cancel(caller, id),
  }),
];
