import fc from 'fast-check';
import { expect, test } from 'vitest';
import { masking } from '../../../src/config/masking.ts';
import { Aliases } from '../../../src/infra/masking/aliases.ts';
import { Masker } from '../../../src/infra/masking/masker.ts';
import { unmask } from '../../../src/infra/masking/unmask.ts';

function mask(value, { schema, settings = {}, aliases = new Aliases() } = {}) {
  return new Masker(masking.parse(settings), aliases.assign).learn(value, schema).mask(value);
}

test.each([
  ['电话13812341234，谢谢', '电话138****1234，谢谢'],
  ['请打１３８１２３４１２３４', '请打138****1234'],
  ['call 138 1234 1234 or 139-1234-5678.', 'call 138****1234 or 139****5678.'],
  ['1,13812341234,x', '1,138****1234,x'],
  ['+86 13812341234', '+86138****1234'],
  ['(415) 555-2671, +1 415 555 2672, 415.555.2673', '415****2671, +141****2672, 415****2673'],
  ['+44 20 7946 0958 or 020 7946 0959', '+4420****0958 or 020****0959'],
  ['座机010-62345678', '座机010****5678'],
  ['**13812341234**, *ann@example.com*', '**138****1234**, *a***@example.com*'],
  ['(415) 555 2671, 415 555 2672, 415-555-2673x12', '415****2671, 415****2672, 415****2673x12'],
  ['138\u20131234\u20131234, 139\u30001234\u30001234, 137.1234.1234', '138****1234, 139****1234, 137****1234'],
  ['reach me at 4155552671, any time 13812341234', 'reach me at 415****2671, any time 138****1234'],
  ['line\\n13812341234', 'line\\n138****1234'],
  ['иван@example.com, ann@münchen.de', 'и***@example.com, a***@münchen.de'],
  ['110105 1949 1231 002X', '110***********002X'],
  ['password: "my long one", Cookie: a=1; b=2', 'password: "[secret***]", Cookie: [secret***]#2'],
  ['219-09-9999, SSN: 219099998', '***-**-9999, SSN: ***-**-9998'],
  ['/find?to=ann.lee%40example.com&page=2', '/find?to=a***%40example.com&page=2'],
  ['?to=ann%2Bshop%40example%2Ecom&tel=%2B14155550123', '?to=a***%40example%2Ecom&tel=%2B141****0123'],
  ['&next=ann%2540example.com', '&next=a***%2540example.com'],
  ['219–09–9999, ssn=219.09.9998', '***-**-9999, ssn=***-**-9998'],
  ['Phone: 5552671', 'Phone: 55****71'],
  ['邮箱是ann.lee+shop@mail.example.co.uk。', '邮箱是a***@mail.example.co.uk。'],
  ["<o'neil@example.com>", '<o***@example.com>'],
  ['card 4111 1111 1111 1111 12/29', 'card 4111********1111 12/29'],
  ['378282246310005 and 6222 0212 3456 7890 128', '3782*******0005 and 6222***********0128'],
  ['身份证11010519491231002X', '身份证110***********002X'],
  ['Authorization: Bearer abc123.def456', 'Authorization: Bearer [secret***]'],
  ['postgres://app:s3cret@db.example.com/shop', 'postgres://app:[secret***]@db.example.com/shop'],
  ['https://x.test/a?api_key=abcdef&page=2', 'https://x.test/a?api_key=[secret***]&page=2'],
  [`use sk-${'a1'.repeat(12)} now`, 'use [secret***] now'],
  ['my password is hunter2, 密码：abc12345', 'my password is [secret***], 密码：[secret***]#2'],
  ['-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- ok', '[secret***] ok'],
])('%s is masked', (text, masked) => expect(mask(text)).toBe(masked));

test.each([
  'ORD-13812341234 SF13812341234 SF123456789CN 1Z999AA10123456784 #W2378156 113-1234567-1234567',
  'order 13812341234, Order no. 13912341234, 订单号：13712341234, tracking number is 4111111111111111',
  '2027-01-02T05:03:39.123+08:00 1798866219000 1798866219 20270102050339 2027010212345678',
  'orders 13812341234, 13912341234 and 13712341234; order (13612341234), PO 13512341234, 工单【13412341234】',
  '客服电话400-820-8820, (800) 555-0199, 1-888-555-0199',
  '000-12-3456 666-12-3456 123-00-4567 part 219-09-9999 AB-219-09-9999 219099999 /%40types/node.js',
  'logo@2x.png git@github.com:a/b.git 138****1234 a***@example.com',
  '¥13812341234 13812341234.50 1,381,234.12 +12345678.90 0.13812341234',
  '4111111111111112 110105194912310021 9400111899223100000000 6901234567892',
  '550e8400-e29b-41d4-a716-446655440000 12345678-1234-1234-1234-138123412340 192.168.100.1234',
  'zod@4.6.7 Bearer authentication; password: expected text; the password is wrong; task-management-and-planning',
])('%s stays whole', (text) => expect(mask(text)).toBe(text));

test('the name of a field says whether a number is personal, wherever else it stands', () => {
  const order = {
    orderId: '13812341234',
    amount: 13912341234,
    created_at: 1798866219000,
    item_ids: ['4111111111111111'],
  };
  const person = { user_id: '13712341234', mobile: 4155552671, card: { number: '5555555555554444' }, apiKey: 'abc' };
  const note = 'About 13812341234: ring 4155552671';
  expect(mask({ ...order, ...person, note, next_token: 'xyz', by: { 'ann@example.com': 1 } })).toEqual({
    ...order,
    ...{ user_id: '137****1234', mobile: '415****2671', card: { number: '5555********4444' }, apiKey: '[secret***]' },
    note: 'About 13812341234: ring 415****2671',
    next_token: 'xyz',
    by: { 'a***@example.com': 1 },
  });
});

test('a bare field means what the one around it does, and a code in a business field stays whole', () => {
  const order = { order: { number: '13812341234' }, tracking_number: 'cn-13912341234', sku: 'sk-blue-widget-large' };
  const value = { ...order, phones: [{ value: '4155552671' }], passport: 'E1234567', reference: 'E1234567' };
  expect(mask(value, { settings: { fields: ['passport'] } })).toEqual({
    ...order,
    ...{ phones: [{ value: '415****2671' }], passport: '[passport***]', reference: '[passport***]' },
  });
});

test('a field that a schema or the config marks is masked, also in JSON text and in prose', () => {
  const schema = {
    properties: { people: { items: { anyOf: [{ $ref: '#/$defs/person' }, { type: 'null' }] } } },
    $defs: { person: { properties: { name: { 'x-sensitive': true }, age: { 'x-sensitive': true } } } },
  };
  const value = {
    people: [{ name: '张伟', age: 42 }, { name: 'Ann' }],
    item: { name: 'Lamp', count: 42 },
    text: '{"homeAddress": "1 Elm Road"}',
    note: '张伟和Ann live at 1 Elm Road. Annual fee: 42. help@shop.example',
  };
  expect(mask(value, { schema, settings: { fields: ['*_address'], keep_values: ['help@shop.example'] } })).toEqual({
    people: [{ name: '[name***]', age: '[age***]' }, { name: '[name***]#2' }],
    item: value.item,
    text: '{"homeAddress": "[homeAddress***]"}',
    note: '[name***]和[name***]#2 live at [homeAddress***]. Annual fee: 42. help@shop.example',
  });
});

test.each(['#/$defs/shop~1person%20one', '#someone'])('a mark is found behind the reference %s', ($ref) => {
  const person = { $anchor: 'someone', properties: { name: { 'x-sensitive': true } } };
  const schema = { properties: { buyer: { $ref } }, $defs: { 'shop/person one': person } };
  expect(mask({ buyer: { name: 'Ann' } }, { schema })).toEqual({ buyer: { name: '[name***]' } });
});

test('whatever is masked comes back as it was', () => {
  const personal = fc.oneof(
    fc.stringMatching(/^138\d{4}123[45]$/),
    fc.stringMatching(/^\+4420\d{4}0958$/),
    fc.stringMatching(/^[ab][a-z]{1,3}@example\.com$/),
    fc.constantFrom('4111 1111 1111 1111', '4111111111111111', '11010519491231002X', 'password=abc123', 'ok', '好'),
  );
  const text = fc
    .array(fc.tuple(personal, fc.constantFrom(', ', '。', '\n', ' and ')))
    .map((parts) => parts.flat().join(''));
  const value = fc.record({
    text,
    phone: fc.integer({ min: 1e6, max: 2e9 }),
    secret: fc.stringMatching(/^[A-Z]{1,9}$/),
  });
  fc.assert(
    fc.property(value, (real) => {
      const aliases = new Aliases();
      const masked = mask(real, { aliases });
      expect(masked.text).not.toMatch(/\d{7}|[a-z]@|abc123/);
      expect(unmask(masked, { aliases })).toEqual(real);
    }),
    { seed: 6, numRuns: 300 },
  );
});

test('a value with no mask of its own is never shown under another’s', () => {
  const aliases = new Aliases();
  mask('13800001234', { aliases });
  const shown = new Masker(masking.parse({}), aliases.show).mask('13899991234');
  expect(unmask({ shown }, { aliases })).toMatchObject({ code: 'unresolved_mask' });
});

test('what is a secret in a result is one in the audit too', () => {
  const key = '9f86d081884c7d659a2feaa0c55ad015';
  expect(mask({ name: 'DB_PASSWORD', value: 'postgres' })).toEqual({ name: 'DB_PASSWORD', value: '[secret***]' });
  expect(mask(`{"SECRET_KEY_BASE": "${key}"}`)).toBe('{"SECRET_KEY_BASE": "[secret***]"}');
});
