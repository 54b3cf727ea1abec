import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Caller } from '../../../core/auth/caller.ts';
import type { Keyring } from '../../../infra/store/signing/keyring.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { CODE, RpcError } from '../../../lib/mcp/protocol.ts';
import { Session } from './session.ts';

const MAX_IDLE_SESSIONS = 10_000;

/** Tells credentials apart: each key, and each task's token. */
export function credentialOf({ actor, tokenFor }: Caller): string {
  return tokenFor === undefined ? actor : `${tokenFor} ${actor}`;
}

export function noSuchSession(): RpcError {
  return new RpcError(CODE.refused, 'There is no such session. Send initialize to begin a new one.', { status: 404 });
}

/**
 * A session's id holds what `initialize` settled, signed together with its credential. So it is good for that
 * credential alone, and in any process with the same secret: after a restart, or on another replica.
 */
export class Sessions {
  readonly #keyring: Keyring;
  /** Those that newer ones have pushed out of `#recent`, but that have a stream or a request open. */
  readonly #busy = new Map<string, Session>();
  readonly #recent = new LRUCache<string, Session>({
    max: MAX_IDLE_SESSIONS,
    dispose: (session) => {
      this.#busy.set(session.id, session);
      for (const kept of this.#busy.values()) {
        if (kept.standing || kept.running.size > 0) continue;
        this.#busy.delete(kept.id);
        kept.end();
      }
    },
  });

  constructor(keyring: Keyring) {
    this.#keyring = keyring;
  }

  open(caller: Caller, revision: string, capabilities: JsonObject): Session {
    const owner = credentialOf(caller);
    const terms = Buffer.from(JSON.stringify([randomUUID(), revision, capabilities])).toString('base64url');
    const id = `${terms}.${this.#keyring.sign('mcp-session', `${terms} ${owner}`)}`;
    return this.#keep(new Session(id, owner, revision, capabilities));
  }

  get(caller: Caller, id: string): Session {
    const owner = credentialOf(caller);
    const session = this.#recent.get(id) ?? this.#busy.get(id) ?? this.#revive(id, owner);
    if (session?.owner === owner && !session.ended) return session;
    throw noSuchSession();
  }

  #revive(id: string, owner: string): Session | undefined {
    const dot = id.lastIndexOf('.');
    const terms = id.slice(0, dot);
    const signedBy = (key: string): boolean =>
      this.#keyring.verifies('mcp-session', `${terms} ${owner}`, key, id.slice(dot + 1));
    if (!this.#keyring.ids.some(signedBy)) return;
    const [, revision, capabilities] = JSON.parse(Buffer.from(terms, 'base64url').toString()) as [
      string,
      string,
      JsonObject,
    ];
    return this.#keep(new Session(id, owner, revision, capabilities));
  }

  #keep(session: Session): Session {
    this.#recent.set(session.id, session);
    return session;
  }
}
