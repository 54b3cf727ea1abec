import { z } from 'zod';

export type HttpMethod = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

/** What one REST route takes and answers. */
export interface RouteContract {
  /** Names the route's method in a generated client. */
  operationId: string;
  summary: string;
  query?: z.ZodObject;
  /** By each header's usual spelling, such as `Idempotency-Key`. */
  headers?: Record<string, z.ZodType>;
  body?: z.ZodType;
  /** The JSON answer. The compiler and the tests hold the server to it; nothing checks it at run time. */
  response?: z.ZodType;
  /** One message, if the route can answer with server-sent events. */
  events?: z.ZodType;
  /** What each status of a success means. The lowest is the usual one. Left out, there is only 200. */
  statuses?: Record<number, string>;
}

/** Contracts by method and path, as in `POST /approvals/{id}`. A path has no parameter but `{id}`. */
export type ContractGroup = Record<`${HttpMethod} /${string}`, RouteContract>;

/**
 * The schemas that have a name in `/openapi.json`. They are kept out of Zod's global registry, which belongs to the
 * program that embeds Taskward.
 */
export const namedSchemas = z.registry<{ id: string }>();

export function named<Schema extends z.ZodType>(id: string, schema: Schema): Schema {
  namedSchemas.add(schema, { id });
  return schema;
}
