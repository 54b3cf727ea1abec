import type { Access } from '../../core/auth/access.ts';
import type { Caller } from '../../core/auth/caller.ts';
import { sha256 } from '../../infra/store/signing/keyring.ts';
import { randomSecret } from '../../infra/store/signing/secrets.ts';
import type { Store } from '../../infra/store/store.ts';
import type { SignInLink } from '../../lib/contracts/console.ts';
import type { ResponseOf } from '../../lib/contracts/routes.ts';
import { refuse } from '../../lib/refusal.ts';
import type { Clock } from '../../lib/runtime.ts';
import { isoTime } from '../../lib/time.ts';

const LINK_LASTS_MS = 15 * 60_000;

interface SignInDeps {
  processId: string;
  store: Store;
  access: Access;
  clock: Clock;
}

/** Ways into the console that leave no key in a browser, a URL or a log. */
export class SignIn {
  readonly #processId: string;
  readonly #store: Store;
  readonly #access: Access;
  readonly #clock: Clock;

  constructor(deps: SignInDeps) {
    this.#processId = deps.processId;
    this.#store = deps.store;
    this.#access = deps.access;
    this.#clock = deps.clock;
  }

  /** A link that signs one browser in as the caller, on any replica. */
  async link(caller: Caller): Promise<SignInLink> {
    if (!caller.byKey) throw refuse('forbidden', 'Only a key can make a sign-in link.');
    const code = randomSecret();
    const now = this.#clock();
    const row = {
      digest: sha256(code),
      key: caller.key,
      seal: this.#access.secretTagOf(caller.key),
      expires_at: now + LINK_LASTS_MS,
    };
    await this.#store.console.addLink(row, now);
    return { path: `/#/sign-in?code=${code}`, expires_at: isoTime(row.expires_at) };
  }

  /** Uses up a link's code. */
  async redeem(code: string): Promise<ResponseOf<'POST /console/sign-in'>> {
    const link = await this.#store.console.takeLink(sha256(code));
    if (link && link.expires_at > this.#clock() && link.seal === this.#access.secretTagOf(link.key))
      return { session: this.#access.sessionFor(link.key) };
    throw refuse('unauthenticated', 'This sign-in link has been used, or has expired.', {
      hint: 'Run `taskward console` for a new one.',
    });
  }

  /** A session to keep in place of a pasted key. Any other credential expires by itself, and is given none. */
  exchange(caller: Caller): ResponseOf<'POST /console/sessions'> {
    if (caller.tokenTaskId)
      throw refuse('forbidden', 'A task token cannot sign in to the console.', { hint: 'Use a key.' });
    return { session: caller.byKey && this.#access.sessionFor(caller.key) };
  }

  /** Ends the caller's session, with every copy of it. A key or a JWT cannot be revoked here. */
  async signOut({ session }: Caller): Promise<ResponseOf<'DELETE /console/sessions/current'>> {
    if (session)
      await this.#store.console.addSignOut({ digest: session.digest, expires_at: session.expiresAt }, this.#clock());
    return { ended: session !== undefined };
  }

  /** True only in the first process that ever asks this of a store. */
  async isFirstStart(): Promise<boolean> {
    return (await this.#store.setting('first_served_by', this.#processId)) === this.#processId;
  }
}
