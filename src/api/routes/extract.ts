import { extractRequest } from '../../output/requests.ts';
import { route } from '../route.ts';

export const extractRoutes = [
  route({
    method: 'POST',
    path: '/extract',
    summary: "Get a value that fits a schema from a model's reply, or ask a model for one",
    body: extractRequest,
    handle: ({ gateway, caller, body }) => gateway.extractor.extract(caller, body),
  }),
];
