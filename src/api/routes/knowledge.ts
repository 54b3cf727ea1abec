import { ingestRequest, listRequest, searchRequest } from '../../knowledge/requests.ts';
import { route } from '../route.ts';

export const knowledgeRoutes = [
  route({
    method: 'POST',
    path: '/knowledge',
    summary: 'Add documents, or replace those with the same ids',
    body: ingestRequest,
    handle: ({ gateway, caller, body }) => gateway.knowledge.add(caller, body.documents),
  }),
  route({
    method: 'GET',
    path: '/knowledge',
    summary: 'List the documents, and the files that could not be read',
    query: listRequest,
    handle: ({ gateway, caller, query }) => gateway.knowledge.list(caller, query),
  }),
  route({
    method: 'DELETE',
    path: '/knowledge/:id',
    summary: 'Remove a document',
    handle: ({ gateway, caller, id }) => gateway.knowledge.remove(caller, id),
  }),
  route({
    method: 'POST',
    path: '/knowledge/search',
    summary: 'Find the passages that best answer a query',
    body: searchRequest,
    handle: ({ gateway, caller, body }) => gateway.knowledge.answer(caller, body),
  }),
];
