import { LRUCache } from 'lru-cache';
import { ADMIN, hashOfSecret, type Role } from '../../config/access.ts';
import type { LiveConfig } from '../../config/live.ts';
import { type Config, entry } from '../../config/load.ts';
import type { Keyring } from '../../infra/store/signing/keyring.ts';
import { adminKey, randomSecret, type StoredSecret } from '../../infra/store/signing/secrets.ts';
import { traceOf } from '../../lib/ids.ts';
import { canonicalJson } from '../../lib/json.ts';
import { secondsToWait, SlidingWindows } from '../../lib/rate-limit.ts';
import { refuse } from '../../lib/refusal.ts';
import type { Runtime } from '../../lib/runtime.ts';
import { holderIn } from '../state/actors.ts';
import { type Caller, type Session, unauthenticated } from './caller.ts';
import { isJwt, Issuer } from './issuer.ts';
import { personOf } from './people.ts';
import { sessionEnded, TokenSigner } from './token-signer.ts';

type Holder = Pick<Caller, 'key' | 'roleName' | 'role' | 'rate'>;
type SignOuts = { isSignedOut(digest: string): Promise<boolean> };
type Bearer = Omit<Caller, 'traceId'>;

function secretIn(authorization: string): string {
  return /^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? '';
}

/** Turns credentials into callers, under the keys, roles and sign-in in force. */
export class Access {
  /** Made when the config names no key at the start, and good for as long as it names none. */
  readonly adminKey: StoredSecret | undefined;
  /** An admin key that lasts as long as this process, for the command line on the same machine. */
  readonly operatorKey = randomSecret('twk_');
  readonly #config: LiveConfig;
  readonly #keyring: Keyring;
  readonly #runtime: Runtime;
  readonly #passes: TokenSigner;
  readonly #signOuts: SignOuts;
  readonly #requests = new SlidingWindows();
  /** Secrets are looked up by their hash, so that the time a look-up takes tells nothing about them. */
  #byHash = new Map<string, Holder>();
  #byName = new Map<string, Holder>();
  #seals = new Map<string, string>();
  #issuer: Issuer | undefined;
  /** Headers that have been accepted under the config in force, and that time alone does not void. */
  readonly #accepted = new LRUCache<string, Bearer>({ max: 10_000 });

  constructor(config: LiveConfig, keyring: Keyring, signOuts: SignOuts, runtime: Runtime) {
    this.#signOuts = signOuts;
    this.#config = config;
    this.#keyring = keyring;
    this.#runtime = runtime;
    this.#passes = new TokenSigner(keyring, runtime.clock);
    this.adminKey = Object.keys(config.current.keys).length === 0 ? adminKey(config.current) : undefined;
  }

  /** Lets a request in, and counts it against its key's rate. Only a console session or a new JWT makes it wait. */
  admit(authorization = '', traceparent?: unknown): Caller | Promise<Caller> {
    const verifying = this.#issuer && !this.#accepted.has(authorization) && this.#verify(secretIn(authorization));
    if (verifying) return verifying.then(() => this.#count(this.authenticate(authorization, traceparent)));
    const caller = this.authenticate(authorization, traceparent);
    return caller.session ? this.#requireSignedIn(caller.session).then(() => this.#count(caller)) : this.#count(caller);
  }

  /** The caller behind an `Authorization` header, as they stand now. A JWT or a session must have been through `admit`. */
  authenticate(authorization = '', traceparent?: unknown): Caller {
    const bearer = this.#accepted.get(authorization) ?? this.#bearerOf(authorization);
    const { traceId, parent } = traceOf(traceparent);
    return { traceId, traceparent: parent, ...bearer };
  }

  /** The caller that an event's `actor` names, as they stand now, for work that Taskward goes on with for them. */
  resume(actor: string, traceId: string, traceparent?: string): Caller | undefined {
    const holder = this.#holder(holderIn(actor));
    return holder && { ...holder, actor, traceId, traceparent };
  }

  /** A token for a task that belongs to `actor`. */
  tokenFor(taskId: string, actor: string, generation: number): string {
    return this.#passes.token({ taskId, holder: holderIn(actor), generation });
  }

  /** Changes with a key's secret, so that what was made from the old one stops working. */
  secretTagOf(key: string): string {
    return this.#seals.get(key) ?? '';
  }

  /** What a browser keeps in place of a key. It acts as the key until it expires or is signed out of. */
  sessionFor(key: string): string {
    return this.#passes.session(key, this.secretTagOf(key));
  }

  #verify(secret: string): Promise<void> | undefined {
    return isJwt(secret) && !this.#byHash.has(hashOfSecret(secret)) ? this.#issuer?.verify(secret) : undefined;
  }

  /** The store is asked each time, so that signing out on one replica holds on all of them at once. */
  async #requireSignedIn({ digest }: Session): Promise<void> {
    if (await this.#signOuts.isSignedOut(digest)) throw sessionEnded();
  }

  #count(caller: Caller): Caller {
    const { key, rate } = caller;
    if (!rate) return caller;
    const now = this.#runtime.clock();
    const wait = secondsToWait(rate, this.#requests.oldest(key, rate), now);
    if (wait > 0)
      throw refuse('rate_limited', `${key} may make ${rate.count} requests in ${rate.windowMs / 1000} s.`, {
        hint: `Try again in ${wait} s.`,
        retry_after: wait,
      });
    this.#requests.count(key, rate, now);
    return caller;
  }

  #bearerOf(authorization: string): Bearer {
    const secret = secretIn(authorization);
    if (!secret) throw unauthenticated('This request has no key or task token.');
    const keep = (bearer: Bearer): Bearer => (this.#accepted.set(authorization, bearer), bearer);

    const token = this.#passes.readToken(secret);
    if (token) {
      const opener = this.#holder(token.holder);
      if (!opener) throw unauthenticated('The key that opened this task has been removed.');
      const bearer = {
        tokenFor: token.taskId,
        tokenGeneration: token.generation,
        actor: `token:${token.holder}`,
        ...opener,
      };
      return token.lasting ? keep(bearer) : bearer;
    }
    const holder = this.#byHash.get(hashOfSecret(secret));
    if (holder) return keep({ actor: `key:${holder.key}`, byKey: true, ...holder });
    const pass = this.#passes.readSession(secret, (key) => this.secretTagOf(key));
    if (pass) return { actor: `key:${pass.key}`, session: pass.session, ...(this.#holder(pass.key) as Holder) };

    const { sign_in } = this.#config.current;
    if (!sign_in || !this.#issuer || !isJwt(secret)) throw unauthenticated('This key or task token is not valid.');
    const { key, roleName, userId } = personOf(this.#issuer.claimsOf(secret), sign_in);
    const name = `${key}#${roleName}`;
    return { actor: `jwt:${name}`, userId, ...(this.#holder(name) as Holder) };
  }

  /** A person's claims are not at hand later, so their name carries their role. It holds while a grant gives it. */
  #holder(name: string): Holder | undefined {
    const [key = '', roleName] = name.split('#');
    if (roleName === undefined) return this.#byName.get(name);
    const { sign_in } = this.#config.current;
    const grant = sign_in?.grants.find(({ role }) => role === roleName);
    return grant && { key, roleName, role: this.#role(roleName), rate: sign_in?.rate };
  }

  /** The config's own check has found every role that it names. */
  #role(name: string): Role {
    return name === 'admin' ? ADMIN : (entry(this.#config.current.roles, name) as Role);
  }

  /** Must be called with the first config, and after every reload. */
  configure({ keys, sign_in }: Config): void {
    this.#accepted.clear();
    const adminBy = (secret: string): Config['keys'][string] => ({ hash: hashOfSecret(secret), role: 'admin' });
    const generated = this.adminKey && Object.keys(keys).length === 0 && { admin: adminBy(this.adminKey.value) };
    const all = { ...keys, ...generated, operator: adminBy(this.operatorKey) };
    this.#byHash = new Map();
    this.#byName = new Map();
    this.#seals = new Map();
    for (const [key, { hash, role: roleName, rate }] of Object.entries(all)) {
      const holder = { key, roleName, role: this.#role(roleName), rate };
      this.#byHash.set(hash, holder);
      this.#byName.set(key, holder);
      // Each process has an operator key of its own, and the operator's sessions are good on them all.
      this.#seals.set(key, this.#keyring.sign('seal', key === 'operator' ? '' : hash));
    }
    const trust = sign_in && { issuer: sign_in.issuer, audience: sign_in.audience, jwks_url: sign_in.jwks_url };
    if (canonicalJson([trust]) !== canonicalJson([this.#issuer?.trust]))
      this.#issuer = trust && new Issuer(trust, this.#runtime);
  }
}
