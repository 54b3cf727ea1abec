import { LRUCache } from 'lru-cache';
import { ADMIN } from '../config/access.ts';
import type { LiveConfig } from '../config/live.ts';
import { type Config, entry } from '../config/load.ts';
import { traceIdOf } from '../ids.ts';
import { type Refusal, refuse } from '../refusal.ts';
import type { Caller } from './caller.ts';
import { type Keyring, sha256 } from './keyring.ts';
import { adminKey, type KeptSecret, randomSecret } from './secrets.ts';

const TOKEN = /^twt_(([\w-]+)\.(\d+)\.([\w-]+))\.([\w-]+)\.([\w-]+)$/;

type Holder = Pick<Caller, 'key' | 'roleName' | 'role'>;
type Bearer = Omit<Caller, 'traceId'>;

/** Turns credentials into callers, under the keys and roles in force. */
export class Access {
  /** Made when the config names no key at the start, and good for as long as it names none. */
  readonly adminKey: KeptSecret | undefined;
  /** An admin key that lasts as long as this process, for the command line on the same machine. */
  readonly operatorKey = randomSecret('twk_');
  readonly #keyring: Keyring;
  /** Secrets are looked up by their hash, so that the time a look-up takes tells nothing about them. */
  #bySecret = new Map<string, Holder>();
  #byName = new Map<string, Holder>();
  /** Headers that have been accepted under the config in force. */
  readonly #accepted = new LRUCache<string, Bearer>({ max: 10_000 });

  constructor(config: LiveConfig, keyring: Keyring) {
    this.#keyring = keyring;
    this.adminKey = Object.keys(config.current.keys).length === 0 ? adminKey(config.current) : undefined;
    config.follow((current) => this.#index(current));
  }

  /** The caller behind an `Authorization` header. */
  authenticate(authorization = '', traceparent?: unknown): Caller {
    let bearer = this.#accepted.get(authorization);
    if (!bearer) this.#accepted.set(authorization, (bearer = this.#bearerOf(authorization)));
    return { traceId: traceIdOf(traceparent), ...bearer };
  }

  /** The caller that an event's `actor` names, as they stand now, for work that Taskward goes on with for them. */
  resume(actor: string, traceId: string): Caller | undefined {
    const holder = this.#byName.get(actor.slice(actor.indexOf(':') + 1));
    return holder && { ...holder, actor, traceId };
  }

  tokenFor(taskId: string, owner: string, generation: number): string {
    const signed = `${taskId}.${generation}.${Buffer.from(owner).toString('base64url')}`;
    return `twt_${signed}.${this.#keyring.id}.${this.#keyring.sign('token', signed)}`;
  }

  #bearerOf(authorization: string): Bearer {
    const secret = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (!secret) throw unauthenticated('This request has no key or task token.');
    const [, signed, taskId, generation, owner = '', keyId = '', signature = ''] = TOKEN.exec(secret) ?? [];
    if (signed && this.#keyring.verifies('token', signed, keyId, signature)) {
      const opener = this.#byName.get(Buffer.from(owner, 'base64url').toString());
      if (!opener) throw unauthenticated('The key that opened this task has been removed.');
      return { tokenFor: taskId, tokenGeneration: Number(generation), actor: `token:${opener.key}`, ...opener };
    }
    const holder = this.#bySecret.get(sha256(secret));
    if (!holder) throw unauthenticated('This key or task token is not valid.');
    return { actor: `key:${holder.key}`, ...holder };
  }

  #index({ keys, roles }: Config): void {
    this.#accepted.clear();
    const generated = this.adminKey &&
      Object.keys(keys).length === 0 && { admin: { secret: this.adminKey.value, role: 'admin' } };
    const all = { ...keys, ...generated, operator: { secret: this.operatorKey, role: 'admin' } };
    this.#bySecret = new Map();
    this.#byName = new Map();
    for (const [key, { secret, role: roleName }] of Object.entries(all)) {
      const role = roleName === 'admin' ? ADMIN : entry(roles, roleName);
      if (!role) continue;
      this.#bySecret.set(sha256(secret), { key, roleName, role });
      this.#byName.set(key, { key, roleName, role });
    }
  }
}

function unauthenticated(message: string): Refusal {
  return refuse('unauthenticated', message, {
    hint: 'Send a key or a task token as "Authorization: Bearer <secret>".',
  });
}
