import { type Config, entry } from '../../config/load.ts';
import { type LoginTarget, loginTargetOf } from '../../config/logins.ts';
import { OAuthError } from '../../infra/servers/oauth/error.ts';
import { refuse } from '../../lib/refusal.ts';
import { didYouMean } from '../../lib/suggest.ts';
import { type Caller, isAdmin } from '../auth/caller.ts';
import { mayUseSome } from '../auth/grants.ts';

export function targetIn(config: Config, server: string): LoginTarget | undefined {
  const settings = entry(config.servers, server);
  return settings && loginTargetOf(server, settings);
}

/** An admin manages every sign-in. Any other caller manages only users' own, to servers that its role may use. */
export function targetsFor(caller: Caller, config: Config): LoginTarget[] {
  const { tools, direct_tools } = caller.role;
  return Object.entries(config.servers).flatMap(([name, settings]) => {
    const target = loginTargetOf(name, settings);
    const isUsable = [tools, direct_tools].some((patterns) => mayUseSome(patterns, settings.prefix ?? name));
    return target && (isAdmin(caller) || (target.perUser && isUsable)) ? target : [];
  });
}

export function requireTarget(caller: Caller, config: Config, server: string): LoginTarget {
  const target = targetsFor(caller, config).find((each) => each.server === server);
  if (target) return target;
  if (!isAdmin(caller)) throw refuse('forbidden', `The role ${caller.roleName} may not sign in to ${server}.`);
  if (!entry(config.servers, server))
    throw refuse('not_found', `There is no server ${server}.${didYouMean(server, Object.keys(config.servers))}`);
  throw refuse('invalid_request', `${server} takes no sign-in.`, {
    hint: 'A sign-in needs a url, a base_url or oauth settings, and no Authorization header or client credentials.',
  });
}

/** Turns a failed step of OAuth into a refusal. Any other error is left as it is. */
export function asLoginFailure(server: string, error: unknown): unknown {
  if (!(error instanceof OAuthError)) return error;
  const message = `Signing in to ${server} failed: ${error.message}.`;
  // The person declined, or may not use this client. No server is at fault.
  if (error.code === 'access_denied') return refuse('forbidden', message);
  return refuse(error.transient ? 'server_unavailable' : 'server_failed', message);
}
