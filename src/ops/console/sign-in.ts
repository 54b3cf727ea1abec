import type { Core } from '../../core.ts';
import type { Caller } from '../../core/auth/caller.ts';
import { sha256 } from '../../infra/store/signing/keyring.ts';
import { randomSecret } from '../../infra/store/signing/secrets.ts';
import type { SignInLink } from '../../lib/contracts/console.ts';
import type { ResponseOf } from '../../lib/contracts/routes.ts';
import { refuse } from '../../lib/refusal.ts';
import { isoTime } from '../../lib/time.ts';

const LINK_LASTS_MS = 15 * 60_000;

/** Ways into the console that leave no key in a browser, a URL or a log. */
export class SignIn {
  readonly #core: Core;

  constructor(core: Core) {
    this.#core = core;
  }

  /** A link that signs one browser in as the caller, on any replica. */
  async link(caller: Caller): Promise<SignInLink> {
    const { store, access, clock } = this.#core;
    if (!caller.byKey) throw refuse('forbidden', 'Only a key can make a sign-in link.');
    const [code, now] = [randomSecret(), clock()];
    const row = {
      digest: sha256(code),
      key: caller.key,
      seal: access.sealOf(caller.key),
      expires_at: now + LINK_LASTS_MS,
    };
    await store.console.addLink(row, now);
    return { path: `/#/sign-in?code=${code}`, expires_at: isoTime(row.expires_at) };
  }

  /** Uses up a link's code. */
  async redeem(code: string): Promise<ResponseOf<'POST /console/sign-in'>> {
    const { store, access, clock } = this.#core;
    const link = await store.console.takeLink(sha256(code));
    if (link && link.expires_at > clock() && link.seal === access.sealOf(link.key))
      return { session: access.sessionFor(link.key) };
    throw refuse('unauthenticated', 'This sign-in link has been used, or has expired.', {
      hint: 'Run `taskward console` for a new one.',
    });
  }

  /** A session to keep in place of a pasted key. Any other credential expires by itself, and is given none. */
  exchange(caller: Caller): ResponseOf<'POST /console/sessions'> {
    if (caller.tokenFor)
      throw refuse('forbidden', 'A task token cannot sign in to the console.', { hint: 'Use a key.' });
    return { session: caller.byKey && this.#core.access.sessionFor(caller.key) };
  }

  /** Ends the caller's session, with every copy of it. A key or a JWT is not Taskward's to end. */
  async signOut({ session }: Caller): Promise<ResponseOf<'DELETE /console/sessions/current'>> {
    const { store, clock } = this.#core;
    if (session) await store.console.addSignOut({ digest: session.digest, expires_at: session.expiresAt }, clock());
    return { ended: session !== undefined };
  }

  /** True in the first process that asks it of a store. */
  async isFirstStart(): Promise<boolean> {
    const { store, processId } = this.#core;
    return (await store.setting('first_served_by', processId)) === processId;
  }
}
