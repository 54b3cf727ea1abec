import type { IncomingHttpHeaders } from 'node:http';
import type { Caller } from '../../../core/auth/caller.ts';
import { traceOf } from '../../../lib/ids.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import { mirroredOf, checkMirroredHeaders } from '../../../lib/mcp/mirrored-headers.ts';
import {
  CODE,
  LOG_LEVELS,
  META,
  metaOf,
  type RequestId,
  RpcError,
  STATELESS,
  unsupportedRevision,
} from '../../../lib/mcp/protocol.ts';
import { carried } from './capabilities.ts';
import type { Channel } from './response.ts';
import type { Session } from './session.ts';

/** What the transport knows of one message, beside its text. */
export interface TransportContext {
  caller: Caller;
  headers: IncomingHttpHeaders;
  /** The task that a key's holder names. */
  stateId: string | undefined;
  session: Session | undefined;
  /** The revision of a request that neither names its own nor has a session. */
  revision: string;
  channel: Channel;
  /** Set once the message has been understood as a request. */
  exchange?: Exchange;
}

const NONE: JsonObject = Object.freeze({});

function malformed(problem: string): RpcError {
  return new RpcError(CODE.invalidParams, `The request's _meta ${problem}.`, { status: 400 });
}

/** One request from a client, in the same terms for every revision. */
export class Exchange {
  readonly link: TransportContext;
  readonly id: RequestId;
  readonly method: string;
  readonly params: JsonObject;
  readonly meta: JsonObject;
  readonly revision: string;
  readonly capabilities: JsonObject;
  cancelled = false;
  onCancel: (() => void) | undefined;

  constructor(link: TransportContext, id: RequestId, method: string, params: JsonObject | undefined) {
    const meta = metaOf(params) ?? NONE;
    this.link = link;
    this.id = id;
    this.method = method;
    this.params = params ?? NONE;
    this.meta = meta;
    const trace = meta.traceparent === undefined ? undefined : traceOf(meta.traceparent);
    if (trace?.parent) link.caller = { ...link.caller, traceId: trace.traceId, traceparent: trace.parent };
    const { [META.revision]: named, [META.capabilities]: capabilities, [META.logLevel]: level } = meta;
    if (named === undefined && link.revision !== STATELESS && method !== 'server/discover') {
      this.revision = link.session?.revision ?? link.revision;
      this.capabilities = link.session?.capabilities ?? NONE;
      return;
    }
    if (typeof named !== 'string') throw malformed(`needs ${META.revision}`);
    const wrong = checkMirroredHeaders(link.headers, mirroredOf(this));
    if (wrong) throw wrong;
    if (named !== STATELESS) throw unsupportedRevision(named);
    if (!isObject(capabilities)) throw malformed(`needs ${META.capabilities}`);
    if (level !== undefined && !LOG_LEVELS.includes(level as string)) throw malformed('names an unknown log level');
    this.revision = named;
    this.capabilities = carried(capabilities);
  }

  get stateless(): boolean {
    return this.revision === STATELESS;
  }

  get askable(): boolean {
    return Object.keys(this.capabilities).length > 0;
  }

  get logLevel(): string | undefined {
    return this.stateless ? (this.meta[META.logLevel] as string | undefined) : this.link.session?.logLevel;
  }

  cancel(): void {
    this.cancelled = true;
    this.onCancel?.();
  }
}
