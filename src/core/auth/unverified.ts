import { isObject, type JsonObject } from '../../lib/json.ts';

/** OpenID Connect vouches for the claim `email` in `email_verified`. Issuers add a namespace, or spell it otherwise. */
const FLAG = /^(.*?)[_-]?verified$/i;

/**
 * Whether a token marks a value as unverified, under whichever claim the value is read. An access token often has the
 * flag for an email without the claim beside it, and then the flag counts for every address.
 */
export function isUnverified(claims: JsonObject, value: unknown): boolean {
  if (typeof value !== 'string') return false;
  return Object.entries(claims).some(([name, held]) => {
    if (isObject(held)) return isUnverified(held, value);
    const about = held === false || held === 'false' ? FLAG.exec(name)?.[1] : undefined;
    if (about === undefined) return false;
    if (about === '') return value.includes('@') && Object.values(claims).includes(value);
    const flagged = claims[about];
    if (typeof flagged === 'string') return flagged.toLowerCase() === value.toLowerCase();
    return /email$/i.test(about) && value.includes('@');
  });
}
