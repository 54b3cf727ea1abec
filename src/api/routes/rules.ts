import { replay, replayRequest } from '../../rules/replay/replay.ts';
import { route } from '../route.ts';

export const ruleRoutes = [
  route({
    method: 'POST',
    path: '/rules/replay',
    summary: 'Put recorded decisions to changed rules, a page at a time',
    body: replayRequest,
    handle: ({ gateway, caller, body }) => replay(gateway, caller, body),
  }),
];
