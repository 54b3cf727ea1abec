import { expect, test } from 'vitest';
import { Intake } from '../../../src/infra/servers/intake.ts';
import { MemoryAccount } from '../../../src/lib/memory-account.ts';

const MB = 2 ** 20;

test('a message that has stalled does not keep the later ones of its server waiting', async () => {
  const intake = new Intake(new MemoryAccount(16 * MB));
  const [stalled, later] = [intake.open('shop'), intake.open('shop')];
  expect(stalled.add(MB / 2)).toBeUndefined();
  const waiting = later.add(MB);
  expect(waiting).toBeInstanceOf(Promise);
  await waiting;
  expect(later.add(MB)).toBeUndefined();
});
