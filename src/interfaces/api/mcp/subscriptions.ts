import type { Gateway } from '../../../app/gateway.ts';
import type { Follower } from '../../../core/calls/relay/access-scope.ts';
import type { Relay } from '../../../core/calls/relay/relay.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { encodeCall, invalidParams, META, type RpcResult } from '../../../lib/mcp/protocol.ts';
import { Refusal, refuse } from '../../../lib/refusal.ts';
import type { Exchange, TransportContext } from './exchange.ts';
import { ListChanges, type ListName, LISTS } from './list-changes.ts';
import { objectParam, textParam } from './params.ts';
import { asRpcError } from './relayed.ts';
import { credentialOf } from './sessions.ts';

const UPDATED = 'notifications/resources/updated';
/** For one credential. */
const MAX_STREAMS = 1000;
/** For one session or one `subscriptions/listen`. */
const MAX_WATCHES = 1000;

/** What clients are told without having just asked: that a list or a resource has changed. */
export class Subscriptions {
  readonly #gateway: Gateway;
  readonly #relay: Relay;
  readonly #changes: ListChanges;
  readonly #streamsOf = new Map<string, number>();

  constructor(gateway: Gateway, relay: Relay) {
    this.#gateway = gateway;
    this.#relay = relay;
    this.#changes = new ListChanges(gateway, relay.offers);
  }

  /** Reports list changes on a session's standing stream, until the returned function is called. */
  stand(link: TransportContext): Promise<() => void> {
    const { channel } = link;
    return this.#follow(
      link,
      (list) => channel.send(encodeCall(`notifications/${list}/list_changed`)),
      () => channel.end(),
    );
  }

  async subscribe(exchange: Exchange): Promise<RpcResult> {
    const { link, params } = exchange;
    const { session } = link;
    const uri = textParam(params.uri, 'uri');
    if (!session) throw invalidParams('A subscription needs a session. Send initialize first.');
    session.unwatch(uri);
    if (session.watches.size >= MAX_WATCHES) throw tooManyWatches();
    const watch = this.#relay.watch(this.#followerOf(link), uri, () =>
      session.standing?.send(encodeCall(UPDATED, { uri })),
    );
    session.watches.set(uri, watch);
    await watch.catch((error: unknown) => {
      if (session.watches.get(uri) === watch) session.watches.delete(uri);
      throw asRpcError(error, exchange);
    });
    return {};
  }

  unsubscribe({ link, params }: Exchange): RpcResult {
    link.session?.unwatch(textParam(params.uri, 'uri'));
    return {};
  }

  /** `subscriptions/listen`, whose result comes only when the gateway ends it. */
  async listen(exchange: Exchange): Promise<RpcResult> {
    const { link, id, params } = exchange;
    const filter = objectParam(params.notifications, 'notifications');
    const uris = urisOf(filter);
    const lists = LISTS.filter((list) => filter[`${list}ListChanged`] === true);
    const _meta = { [META.subscription]: id };
    const encode = (method: string, members?: JsonObject): string => encodeCall(method, { ...members, _meta });
    /** Nothing may come before the acknowledgement. */
    let held: Set<string> | undefined = new Set();
    const send = (json: string): unknown => held?.add(json) ?? link.channel.send(json);
    let end!: () => void;
    const ended = new Promise<void>((resolve) => (end = exchange.onCancel = resolve));

    const onList = (list: ListName): unknown =>
      lists.includes(list) && send(encode(`notifications/${list}/list_changed`));
    const stops = [await this.#follow(link, onList, end)];
    try {
      const watches = await Promise.allSettled(
        uris.map((uri) => this.#relay.watch(this.#followerOf(link), uri, () => send(encode(UPDATED, { uri })))),
      );
      for (const watch of watches) if (watch.status === 'fulfilled') stops.push(watch.value);
      for (const watch of watches) if (watch.status === 'rejected' && !isDeclined(watch.reason)) throw watch.reason;
      const notifications = {
        ...Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true])),
        ...(uris.length > 0 && { resourceSubscriptions: uris.filter((_, at) => watches[at]?.status === 'fulfilled') }),
      };
      if (!link.channel.send(encode('notifications/subscriptions/acknowledged', { notifications })))
        throw invalidParams('A subscription is a stream. Send "Accept: text/event-stream".');
      for (const json of held) link.channel.send(json);
      held = undefined;
      await ended;
      return { _meta: { ..._meta } };
    } finally {
      for (const stop of stops) stop();
    }
  }

  /** Ends every stream. */
  close(): void {
    this.#changes.close();
  }

  #followerOf({ caller, headers, stateId }: TransportContext): Follower {
    const { authorization } = headers;
    return {
      stateId,
      caller: () => ({ ...this.#gateway.access.authenticate(authorization), traceId: caller.traceId }),
    };
  }

  async #follow(link: TransportContext, onChange: (list: ListName) => unknown, onEnd: () => void): Promise<() => void> {
    const owner = credentialOf(link.caller);
    const stop = await this.#changes.follow({ ...this.#followerOf(link), onChange, onEnd });
    const count = (by: number): number => {
      const streams = (this.#streamsOf.get(owner) ?? 0) + by;
      if (streams > 0) this.#streamsOf.set(owner, streams);
      else this.#streamsOf.delete(owner);
      return streams;
    };
    const release = (): void => {
      count(-1);
      stop();
    };
    if (count(1) <= MAX_STREAMS) return release;
    release();
    throw refuse('rate_limited', `One key or token may listen on at most ${MAX_STREAMS} streams at once.`);
  }
}

function tooManyWatches(): Error {
  return invalidParams(`A client may subscribe to at most ${MAX_WATCHES} resources.`);
}

function urisOf({ resourceSubscriptions: uris = [] }: JsonObject): string[] {
  if (!Array.isArray(uris)) throw invalidParams('resourceSubscriptions must be a list of URIs.');
  if (uris.length > MAX_WATCHES) throw tooManyWatches();
  return [...new Set(uris.map((uri) => textParam(uri, 'Each of resourceSubscriptions')))];
}

/** A resource that cannot be watched is left out of the acknowledgement. */
function isDeclined(error: unknown): boolean {
  return error instanceof Refusal && error.code !== 'store_unavailable';
}
