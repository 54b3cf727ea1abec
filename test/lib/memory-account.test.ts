import { expect, test } from 'vitest';
import { MemoryAccount } from '../../src/lib/memory-account.ts';

const MB = 2 ** 20;

function fill(account, bytes, owner?) {
  const reservation = () => account.open(owner);
  const held = [];
  for (let next = reservation(); next.tryGrow(bytes); next = reservation()) held.push(next);
  return held;
}

test('an owner that has taken all it can leaves room for another, for small work and for the gateway', () => {
  const account = new MemoryAccount(64 * MB);
  fill(account, MB, 'ann');
  expect(() => account.reserve(MB, 'ann')).toThrow('no memory to spare');
  expect(fill(account, MB, 'bob').length).toBeGreaterThan(5);
  expect(fill(account, MB, 'cy').length).toBeGreaterThan(2);
  expect(fill(account, 1000, 'ann').length).toBeGreaterThan(1000);
  expect(account.open('cy').tryGrow(1000)).toBe(true);
  expect(fill(account, MB).length).toBeGreaterThan(10);
  expect(account.reserved).toBeLessThanOrEqual(account.limit);
});

test('a reservation larger than the account is granted when it is alone', async () => {
  const account = new MemoryAccount(8 * MB);
  const first = account.reserve(MB, 'ann');
  const waiting = account.waitFor(20 * MB, { owner: 'bob' });
  expect(account.reserved).toBe(MB);
  first.release();
  (await waiting).release();
  expect(account.reserved).toBe(0);
});

test('a wait ends with a refusal when its signal aborts or its reservation is released', async () => {
  const account = new MemoryAccount(8 * MB);
  const first = account.reserve(7 * MB);
  await expect(account.waitFor(MB, { signal: AbortSignal.timeout(1) })).rejects.toMatchObject({ code: 'overloaded' });
  const second = account.open();
  const growing = second.grow(MB);
  second.release();
  await expect(growing).rejects.toMatchObject({ code: 'overloaded' });
  first.release();
  first.release();
  second.resize(MB);
  expect(account.reserved).toBe(0);
});

test('caches give way to reservations, but are not emptied', () => {
  const account = new MemoryAccount(64 * MB);
  let cached = 100 * MB;
  account.addCache({ bytes: () => cached, evict: (bytes) => (cached -= bytes) });
  account.trim();
  expect(cached).toBe(64 * MB);
  const reservation = account.reserve(20 * MB);
  expect(cached).toBe(44 * MB);
  reservation.resize(200 * MB);
  expect(cached).toBe(8 * MB);
});
