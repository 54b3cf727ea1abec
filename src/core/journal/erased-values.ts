import type { Keyring } from '../../infra/store/signing/keyring.ts';
import { ErasedValue } from '../../lib/cel/values.ts';
import { canonicalJson, isObject } from '../../lib/json.ts';

/** The only key of an object that is stored in place of a value. It holds the value's keyed digest, or null. */
export const ERASED = '$erased';

export const PURPOSE = 'erased-value';

/** Stored remains as rules see them. `keyId` names the key that signed their event. */
export function revive(kept: unknown, keyring: Keyring, keyId: string): unknown {
  if (Array.isArray(kept)) return kept.map((item) => revive(item, keyring, keyId));
  if (!isObject(kept)) return kept;
  const digest = kept[ERASED];
  if (digest === null || typeof digest === 'string')
    return new ErasedValue(digest, (value, own) => keyring.verifies(PURPOSE, canonicalJson(value), keyId, own));
  return Object.fromEntries(Object.entries(kept).map(([key, item]) => [key, revive(item, keyring, keyId)]));
}
