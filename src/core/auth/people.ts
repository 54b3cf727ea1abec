import type { JWTPayload } from 'jose';
import type { SignInConfig } from '../../config/access.ts';
import { entry } from '../../config/load.ts';
import { identifier } from '../../lib/contracts/common.ts';
import { fingerprint } from '../../lib/ids.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { refuse } from '../../lib/refusal.ts';
import { unauthenticated } from './caller.ts';
import { isUnverified } from './unverified.ts';

/** Someone who has signed in. `key` has a slash in it, so it cannot clash with a configured key's name. */
export interface Person {
  key: string;
  roleName: string;
  userId?: string;
}

/** A claim by its whole name, which may be a URL with dots in it, or else by its dotted path. */
function claimAt(claims: JsonObject, path: string): unknown {
  const step = (value: unknown, name: string): unknown => (isObject(value) ? entry(value, name) : undefined);
  return entry(claims, path) ?? path.split('.').reduce(step, claims);
}

function claimMatches(claims: JsonObject, path: string, wanted: string): boolean {
  const value = claimAt(claims, path);
  if (isUnverified(claims, value)) return false;
  const isScope = typeof value === 'string' && (path === 'scope' || path === 'scp');
  return (isScope ? value.split(' ') : [value].flat()).some(
    (each) => typeof each !== 'object' && each !== undefined && `${each as string}` === wanted,
  );
}

function idIn(claims: JsonObject, path: string): string {
  const value = claimAt(claims, path);
  const { data: id } = identifier.safeParse(Number.isSafeInteger(value) ? String(value) : value);
  if (id === undefined) throw unauthenticated(`This sign-in token has no usable "${path}" claim.`, 'Sign in again.');
  return id;
}

function userIn(claims: JsonObject, path: string): string {
  const id = idIn(claims, path);
  if (!isUnverified(claims, id)) return id;
  throw refuse('forbidden', `The "${path}" claim of this sign-in token has not been verified.`, {
    hint: 'Verify it with the issuer, and sign in again.',
  });
}

/** The person that verified claims describe. The first grant that they match gives the role. */
export function personOf(claims: JWTPayload, { issuer, grants }: SignInConfig): Person {
  const grant = grants.find(({ when }) =>
    Object.entries(when).every(([path, value]) => claimMatches(claims, path, value)),
  );
  if (!grant)
    throw refuse('forbidden', 'You are signed in, but have no role here.', {
      hint: 'Ask an operator for one. No entry of sign_in.grants fits the claims of your token.',
    });
  const { role: roleName, user_id: userClaim } = grant;
  const subject = idIn(claims, 'sub');
  // Erasure does not remove the actors of events, so an actor must not contain a user's own id.
  if (userClaim) return { key: `user/${fingerprint(issuer, subject)}`, roleName, userId: userIn(claims, userClaim) };
  return { key: `oidc/${subject.replace(/[%#\s]/g, encodeURIComponent)}`, roleName };
}
