import type { Keyring } from '../access/keyring.ts';
import { canonicalJson, isObject, type JsonObject } from '../json.ts';
import { someNode } from '../rules/cel/syntax.ts';
import { Erased } from '../rules/cel/values.ts';
import { ANY_KEY, expressionsOf, type Read, readsOf } from '../rules/history-reads.ts';
import { placesIn } from '../rules/inspect.ts';
import type { RuleSet } from '../rules/judge.ts';
import { comparable } from '../tasks/spelling.ts';

/** The only key of an object that is stored in place of a value. It holds the value's keyed digest, or null. */
const ERASED = '$erased';
const PURPOSE = 'erased-value';
const NUMERAL = /^[-+]?\d*\.?\d+(e[-+]?\d+)?$/i;

/** Cuts an erased user's writes down to what the rules need of them, so that an erasure resets no cap. */
export class Remains {
  readonly #keyring: Keyring;
  readonly #reads: Read[] = [];
  /** Texts that are written in those rules, such as a currency, and so say nothing about who the user was. */
  readonly #literals = new Set<unknown>();

  constructor(config: RuleSet, keyring: Keyring) {
    this.#keyring = keyring;
    for (const { rule } of placesIn(config)) {
      const reads = readsOf(rule);
      this.#reads.push(...reads);
      for (const ast of reads.length > 0 ? expressionsOf(rule) : []) {
        someNode(ast, ({ op, args }) => {
          if (op === 'value' && typeof args === 'string') this.#literals.add(comparable(args));
          return false;
        });
      }
    }
  }

  get needsResults(): boolean {
    return this.#reads.some(({ path }) => path[0] === 'result');
  }

  /** What stays of a write's `args` and `result`. `masked` is the same write with its personal data masked. */
  of(write: JsonObject, masked: JsonObject): { args: JsonObject; result?: unknown } {
    return { args: {}, ...(this.#keep(write, masked, this.#reads) as JsonObject) };
  }

  #keep(value: unknown, masked: unknown, reads: Read[]): unknown {
    if (Array.isArray(value)) return value.map((item, index) => this.#keep(item, (masked as unknown[])[index], reads));
    if (isObject(value)) {
      const kept = Object.entries(masked as JsonObject).flatMap(([key, maskedItem]) => {
        const deeper = reads
          .filter(({ path: [step], computes }) => step === key || (step === ANY_KEY && computes))
          .map((read) => ({ ...read, path: read.path.slice(1) }));
        // A key that is itself personal has been masked, and so is not in both.
        return deeper.length > 0 && Object.hasOwn(value, key)
          ? [[key, this.#keep(value[key], maskedItem, deeper)]]
          : [];
      });
      return Object.fromEntries(kept);
    }
    if (masked !== value) return { [ERASED]: null };
    if (value === null || typeof value === 'boolean') return value;
    const isNumber = typeof value !== 'string' || NUMERAL.test(value);
    if (isNumber && reads.some(({ path, computes }) => computes && path.length === 0)) return value;
    if (this.#literals.has(comparable(value))) return value;
    return { [ERASED]: this.#keyring.sign(PURPOSE, canonicalJson(value)) };
  }
}

/** Stored remains as rules see them. `keyId` names the key that signed their event. */
export function revive(kept: unknown, keyring: Keyring, keyId: string): unknown {
  if (Array.isArray(kept)) return kept.map((item) => revive(item, keyring, keyId));
  if (!isObject(kept)) return kept;
  const digest = kept[ERASED];
  if (digest === null || typeof digest === 'string')
    return new Erased(digest, (value, own) => keyring.verifies(PURPOSE, canonicalJson(value), keyId, own));
  return Object.fromEntries(Object.entries(kept).map(([key, item]) => [key, revive(item, keyring, keyId)]));
}
