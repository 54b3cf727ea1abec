import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Caller } from '../../../core/auth/caller.ts';
import type { Keyring } from '../../../infra/store/signing/keyring.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { CODE, RpcError } from '../../../lib/mcp/protocol.ts';
import { McpSession } from './session.ts';

const MAX_IDLE_SESSIONS = 10_000;

/** Returns an id that is different for each key and for each task's token. */
export function credentialOf({ actor, tokenTaskId }: Caller): string {
  return tokenTaskId === undefined ? actor : `${tokenTaskId} ${actor}`;
}

export function noSuchSession(): RpcError {
  return new RpcError(CODE.refused, 'There is no such session. Send initialize to begin a new one.', { status: 404 });
}

/**
 * A session id encodes the revision and capabilities that `initialize` agreed on, signed together with the credential.
 * Only that credential can use it, and any process with the same secret can restore the session from it, after a
 * restart or on another replica.
 */
export class Sessions {
  readonly #keyring: Keyring;
  /** Sessions that were evicted from `#recent` while they had a stream or a request open. */
  readonly #busy = new Map<string, McpSession>();
  readonly #recent = new LRUCache<string, McpSession>({
    max: MAX_IDLE_SESSIONS,
    dispose: (session) => {
      this.#busy.set(session.id, session);
      for (const busy of this.#busy.values()) {
        if (busy.standaloneStream || busy.running.size > 0) continue;
        this.#busy.delete(busy.id);
        busy.end();
      }
    },
  });

  constructor(keyring: Keyring) {
    this.#keyring = keyring;
  }

  open(caller: Caller, revision: string, capabilities: JsonObject): McpSession {
    const owner = credentialOf(caller);
    const payload = Buffer.from(JSON.stringify([randomUUID(), revision, capabilities])).toString('base64url');
    const id = `${payload}.${this.#keyring.sign('mcp-session', `${payload} ${owner}`)}`;
    return this.#cache(new McpSession(id, owner, revision, capabilities));
  }

  get(caller: Caller, id: string): McpSession {
    const owner = credentialOf(caller);
    const session = this.#recent.get(id) ?? this.#busy.get(id) ?? this.#restore(id, owner);
    if (session?.owner === owner && !session.ended) return session;
    throw noSuchSession();
  }

  #restore(id: string, owner: string): McpSession | undefined {
    const dot = id.lastIndexOf('.');
    const payload = id.slice(0, dot);
    const signedBy = (key: string): boolean =>
      this.#keyring.verifies('mcp-session', `${payload} ${owner}`, key, id.slice(dot + 1));
    if (!this.#keyring.ids.some(signedBy)) return;
    const [, revision, capabilities] = JSON.parse(Buffer.from(payload, 'base64url').toString()) as [
      string,
      string,
      JsonObject,
    ];
    return this.#cache(new McpSession(id, owner, revision, capabilities));
  }

  #cache(session: McpSession): McpSession {
    this.#recent.set(session.id, session);
    return session;
  }
}
