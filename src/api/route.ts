import type { IncomingHttpHeaders } from 'node:http';
import type { z } from 'zod';
import type { Caller } from '../access/caller.ts';
import type { ClientConnection } from '../calls/types.ts';
import type { Gateway } from '../gateway.ts';

export interface RouteInput<Body, Query> {
  gateway: Gateway;
  caller: Caller;
  /** The path's `:id`. */
  id: string;
  body: Body;
  query: Query;
  headers: IncomingHttpHeaders;
  /** Gives a signal that aborts when the client has gone. */
  hangUp: () => AbortSignal;
  client: ClientConnection;
}

/** An answer whose status depends on what happened. */
export class Answer {
  readonly status: number;
  readonly body: unknown;

  constructor(status: number, body: unknown) {
    this.status = status;
    this.body = body;
  }
}

/** A REST route, as data. It parses, calls one function and renders. Every one needs a key or a token. */
export interface Route<Body = unknown, Query = unknown> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  summary: string;
  body?: z.ZodType<Body>;
  query?: z.ZodType<Query>;
  /** 200 unless given. */
  status?: number;
  handle(input: RouteInput<Body, Query>): Promise<unknown>;
}

/** Infers a handler's input from its schemas. */
export function route<Body = undefined, Query = undefined>(definition: Route<Body, Query>): Route {
  return definition;
}
