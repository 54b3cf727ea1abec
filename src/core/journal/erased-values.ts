import type { Keyring } from '../../infra/store/signing/keyring.ts';
import { ErasedValue } from '../../lib/cel/values.ts';
import { canonicalJson, isObject } from '../../lib/json.ts';

/** The only key of an object that is stored in place of a value. It holds the value's keyed digest, or null. */
export const ERASED = '$erased';

export const ERASED_VALUE_PURPOSE = 'erased-value';

/**
 * Turns the placeholders in erased data into the values that rules see. `keyId` names the key that signed their event.
 */
export function reviveErased(stored: unknown, keyring: Keyring, keyId: string): unknown {
  if (Array.isArray(stored)) return stored.map((item) => reviveErased(item, keyring, keyId));
  if (!isObject(stored)) return stored;
  const digest = stored[ERASED];
  if (digest === null || typeof digest === 'string')
    return new ErasedValue(digest, (value, own) =>
      keyring.verifies(ERASED_VALUE_PURPOSE, canonicalJson(value), keyId, own),
    );
  return Object.fromEntries(Object.entries(stored).map(([key, item]) => [key, reviveErased(item, keyring, keyId)]));
}
