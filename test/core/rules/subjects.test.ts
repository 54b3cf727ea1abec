import fc from 'fast-check';
import { expect, test } from 'vitest';
import { comparable } from '../../../src/lib/comparable.ts';
import { startShop } from '../../support/shop.ts';
import { describeStores, embedTaskward } from '../../support/taskward.ts';
import { cap, deskWith, refund } from './support.ts';

const SUBJECTS = [
  ['ORD-1', 'ord-1', 'ORD-1 ', '\tOrd-1\n', '\u00a0ORD-1\u3000', '\ufeffOR\u200bD-1\u200e', 'ＯＲＤ－１'],
  ['ORD 1', 'ord\u00a01'],
  ['ORD-01'],
  ['Café', 'CAFE\u0301'],
  ['cafe'],
  ['Straße', 'STRASSE', 'STRAẞE'],
  ['ΟΔΟΣ', 'οδοσ', 'οδος'],
  [42, '42', ' 42', '４２'],
  [9007199254740993n, '9007199254740993'],
  [9007199254740992n],
  [
    { shop: 'EU', no: 7 },
    { no: '7', shop: 'eu ' },
  ],
];

describeStores('a subject', (store) => {
  test('has one cap in all its spellings, which it shares with no other', async () => {
    const taskward = await embedTaskward(deskWith(await startShop(), [cap(500)]), { store });
    for (const spellings of SUBJECTS) {
      const statuses = [];
      for (const order_id of spellings) {
        const task = await taskward.open('free', { order_id });
        statuses.push((await task.call('shop_refund', refund(500 - statuses.length))).status);
      }
      expect(statuses).toEqual(spellings.map((_spelling, index) => (index === 0 ? 200 : 403)));
    }
  });
});

test('the form in which values are compared is its own form, and that of the value in any case or normal form', () => {
  const text = fc.oneof(fc.string({ unit: 'grapheme' }), fc.string({ unit: 'binary' }));
  const property = fc.property(text, (value) => {
    const form = comparable(value);
    for (const other of [form, value.toLowerCase(), value.normalize('NFD'), ` ${value}\u200b `])
      expect(comparable(other)).toBe(form);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
