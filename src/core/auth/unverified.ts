import { isObject, type JsonObject } from '../../lib/json.ts';

/** OpenID Connect vouches for the claim `email` in `email_verified`. Issuers add a namespace, or spell it otherwise. */
const VERIFIED_FLAG = /^(.*?)[_-]?verified$/i;

/**
 * Whether a token marks a value as unverified, under whichever claim the value is read. An access token often has the
 * flag for an email without the claim beside it, and then the flag counts for every address.
 */
export function isUnverified(claims: JsonObject, value: unknown): boolean {
  if (typeof value !== 'string') return false;
  return Object.entries(claims).some(([name, claim]) => {
    if (isObject(claim)) return isUnverified(claim, value);
    const flaggedName = claim === false || claim === 'false' ? VERIFIED_FLAG.exec(name)?.[1] : undefined;
    if (flaggedName === undefined) return false;
    if (flaggedName === '') return value.includes('@') && Object.values(claims).includes(value);
    const flagged = claims[flaggedName];
    if (typeof flagged === 'string') return flagged.toLowerCase() === value.toLowerCase();
    return /email$/i.test(flaggedName) && value.includes('@');
  });
}
