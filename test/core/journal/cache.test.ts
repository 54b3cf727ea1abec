import { expect, test } from 'vitest';
import { Cache } from '../../../src/core/journal/cache.ts';
import { MemoryAccount } from '../../../src/lib/memory-account.ts';

const MIB = 2 ** 20;
const IDS = Array.from({ length: 40 }, (_, index) => `task ${index}`);
const entry = (id) => ({ id, bytes: 4 * MIB, stale: false, unloadResultsOver() {} });

function filledCache(limit, clock) {
  const cache = new Cache(new MemoryAccount(limit), clock, (id) => Promise.resolve(entry(id)));
  for (const id of IDS) cache.add(entry(id));
  return cache;
}

test('busy tasks stay cached past the bound for idle ones, and go once they are idle', () => {
  let now = 0;
  const cache = filledCache(1024 * MIB, () => now);
  expect(IDS.filter((id) => cache.peek(id))).toEqual(IDS);
  now += 60_000;
  cache.add(entry('another'));
  expect(IDS.filter((id) => cache.peek(id))).toEqual(IDS.slice(10));
});

test('busy tasks still give way to the memory account', () => {
  expect(filledCache(64 * MIB, () => 0).bytes()).toBeLessThanOrEqual(64 * MIB);
});
