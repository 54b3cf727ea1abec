import { graphOf } from '../../console/graph.ts';
import { overviewOf, overviewRequest } from '../../console/overview.ts';
import { profileOf } from '../../console/profile.ts';
import { route } from '../route.ts';

export const consoleRoutes = [
  route({
    method: 'GET',
    path: '/overview',
    summary: 'Count the calls, failures, refusals and fallbacks of the last hour or day',
    query: overviewRequest,
    handle: ({ gateway, caller, query }) => overviewOf(gateway, gateway.counter, caller, query),
  }),
  route({
    method: 'GET',
    path: '/me',
    summary: "Read the caller's role and task types",
    handle: ({ gateway, caller }) => Promise.resolve(profileOf(gateway, caller)),
  }),
  route({
    method: 'GET',
    path: '/runs/:id/graph',
    summary: "Read a run's graph, and the path that it took",
    handle: ({ gateway, caller, id }) => graphOf(gateway, caller, id),
  }),
  route({
    method: 'POST',
    path: '/console/links',
    summary: 'Make a link that signs one browser in to the console',
    status: 201,
    handle: ({ gateway, caller }) => gateway.signIn.link(caller),
  }),
  route({
    method: 'POST',
    path: '/console/sessions',
    summary: 'Exchange a key for a console session',
    handle: ({ gateway, caller }) => Promise.resolve(gateway.signIn.exchange(caller)),
  }),
  route({
    method: 'DELETE',
    path: '/console/sessions/current',
    summary: "Sign out of the caller's console session",
    handle: ({ gateway, caller }) => gateway.signIn.signOut(caller),
  }),
];
