import type { runContracts, RunMessage, RunView } from '../../../lib/contracts/runs.ts';
import { hasStopped } from '../../../services/runs/follow.ts';
import { EventStream } from '../event-stream.ts';
import { WithStatus, type Handlers, type HandlerContext } from '../route.ts';

function eventsOf(
  { gateway, caller }: HandlerContext,
  run: RunView,
  after?: number,
  throughWaits?: boolean,
): EventStream<RunMessage> {
  return new EventStream((send, signal) => gateway.runs.follow(caller, run, { after, throughWaits, send, signal }));
}

async function respond(
  { gateway, caller, disconnectSignal }: HandlerContext,
  run: RunView,
  wait: boolean,
): Promise<WithStatus<200 | 202, RunView>> {
  const view = wait ? await gateway.runs.waitUntilStopped(caller, run, disconnectSignal()) : run;
  return new WithStatus(wait && hasStopped(view) ? 200 : 202, view);
}

export const runHandlers: Handlers<typeof runContracts> = {
  'POST /api/v1/chat': async (request) => {
    const { gateway, caller, body, headers } = request;
    const run = await gateway.runs.start(caller, body, headers['Idempotency-Key']);
    return body.stream ? eventsOf(request, run, headers['Last-Event-ID']) : respond(request, run, body.wait);
  },
  'GET /runs': ({ gateway, caller, query }) => gateway.runs.list(caller, query),
  'GET /runs/{id}': ({ gateway, caller, id }) => gateway.runs.read(caller, id),
  'GET /runs/{id}/events': async (request) => {
    const { gateway, caller, id, query, headers } = request;
    const after = headers['Last-Event-ID'] ?? query.after;
    return eventsOf(request, await gateway.runs.read(caller, id), after, query.until === 'ended');
  },
  'GET /runs/{id}/history': ({ gateway, caller, id, query }) => gateway.runs.history(caller, id, query),
  'POST /runs/{id}/resume': async (request) => {
    const { gateway, caller, id, body } = request;
    return respond(request, await gateway.runs.resume(caller, id, body), body.wait);
  },
  'POST /runs/{id}/cancel': ({ gateway, caller, id }) => gateway.runs.cancel(caller, id),
};
