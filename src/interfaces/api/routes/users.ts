import type { userContracts } from '../../../lib/contracts/users.ts';
import type { Handlers } from '../route.ts';

export const userHandlers: Handlers<typeof userContracts> = {
  'GET /state/{id}/memory': ({ gateway, caller, id }) => gateway.memory.read(caller, id),
  'PATCH /state/{id}/memory': ({ gateway, caller, id, body }) => gateway.memory.save(caller, id, body.facts),
  'GET /users/{id}/memory': ({ gateway, caller, id }) => gateway.memory.readUser(caller, id),
  'DELETE /users/{id}': ({ gateway, caller, id, query }) => gateway.erasure.eraseUser(caller, id, query),
};
