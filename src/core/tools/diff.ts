import type { Difference } from '../../lib/contracts/tools.ts';
import { canonicalJson, isObject } from '../../lib/json.ts';
import type { Contract } from './contract.ts';

function compare(from: unknown, to: unknown, steps: string[]): Difference[] {
  if (isObject(from) && isObject(to)) {
    const [before, after] = [new Map(Object.entries(from)), new Map(Object.entries(to))];
    const keys = new Set([...before.keys(), ...after.keys()]);
    return [...keys].flatMap((key) => compare(before.get(key), after.get(key), [...steps, key]));
  }
  return canonicalJson({ value: from }) === canonicalJson({ value: to }) ? [] : [{ path: steps.join('.'), from, to }];
}

/** Everything that differs, in full, since an operator accepts a contract on the basis of it. */
export function diff(from: Contract | undefined, to: Contract): Difference[] {
  return compare(from?.registration ?? from?.definition ?? {}, to.registration ?? to.definition, []);
}
