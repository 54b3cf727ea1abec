import { describe, expect, test } from 'vitest';
import { defineOutput, extract } from '../../../src/lib/output/index.ts';
import { list, object, read } from './support.ts';

const refund = object({ kind: { const: 'refund' }, amount: 'number' });
const coupon = object({ kind: { const: 'coupon' }, code: 'string', 'days?': 'integer' });
const tree = {
  $ref: '#/$defs/node',
  $defs: { node: object({ id: 'integer', 'kids?': list({ $ref: '#/$defs/node' }) }) },
};
const scores = { type: 'object', additionalProperties: { type: 'integer' } };
const conditional = {
  ...object({ ship: 'boolean' }),
  if: { properties: { ship: { const: true } } },
  then: object({ address: 'string' }),
};

describe.each([
  [
    '$ref',
    tree,
    [
      ['{"id": 1, "x": 0, "kids": [{"id": 2, "x": 0, "kids": []}]}', { id: 1, kids: [{ id: 2, kids: [] }] }],
      ['{"id": 1, "kids": [{"id": "2"}]}', { id: 1 }],
    ],
  ],
  [
    'a tagged union',
    { oneOf: [refund, coupon] },
    [
      ['{"kind": "coupon", "code": "X", "amount": 3}', { kind: 'coupon', code: 'X' }],
      ['{"kind": "refund", "amount": "3", "code": "X"}', { kind: 'refund' }, ['amount']],
      ['{"kind": "coupon", "amount": 3}', { kind: 'coupon' }, ['code']],
    ],
  ],
  [
    'a union with no tag',
    { anyOf: [object({ 'a?': 'string' }), object({ a: 'string', b: 'integer' })] },
    [
      ['{"a": "x", "b": 1}', { a: 'x', b: 1 }],
      ['{"a": "x", "b": "1"}', { a: 'x' }, ['b']],
    ],
  ],
  [
    'an object or null',
    object({ by: { anyOf: [{ type: 'null' }, object({ id: 'integer', at: 'string' })] } }),
    [
      ['{"by": null}', { by: null }],
      ['{"by": {"id": 1, "x": 2}}', { by: { id: 1 } }, ['by.at']],
      ['{"by": {"x": 2}}', {}, ['by']],
      ['{"by": 3}', {}, ['by']],
    ],
  ],
  [
    'allOf',
    { allOf: [object({ a: 'string' }), object({ b: 'integer' })] },
    [['{"a": "x", "c": 1}', { a: 'x' }, ['b']]],
  ],
  [
    'if and then',
    conditional,
    [
      ['{"ship": true}', { ship: true }, ['address']],
      ['{"ship": true, "address": "x"}', { ship: true, address: 'x' }],
      ['{"ship": false, "address": "x"}', { ship: false }],
    ],
  ],
  [
    'an optional object',
    object({ 'to?': object({ city: 'string', zip: 'string' }) }),
    [['{"to": {"city": "Oslo"}}', {}]],
  ],
  [
    'a top-level array',
    list('integer'),
    [
      ['As [2027-01] and ["a"] say, they are:\n[3, 4,]', [3, 4]],
      ['- [ ] check\n```json\n[]\n```', []],
      ['{"numbers": [3, 4]}', [3, 4]],
      ['The list is [1], and not [3, 4].', null, ['']],
      ['I cannot tell, see [1].', null, ['']],
      ['[3, 4', null, ['']],
      ['[3, "4"]', null, ['']],
      ['[[3, 4], [5', null, ['']],
    ],
  ],
  [
    'an array of objects',
    list(object({ sku: 'string', 'tags?': list('string') })),
    [
      ['[{"sku": "a", "x": 1}\n{sku: \'b\'}]', [{ sku: 'a' }, { sku: 'b' }]],
      ['{"sku": "a", "tags": []}', null, ['']],
      ['{"result": null, "errors": []}', null, ['']],
      ['[{"sku": "a", {"sku": "b"}]', null, ['']],
    ],
  ],
  [
    'a tuple',
    object({ at: { type: 'array', prefixItems: [{ type: 'number' }, { type: 'string' }], items: false } }),
    [
      ['{"at": [1, "a"]}', { at: [1, 'a'] }],
      ['{"at": [1, "a", 2]}', {}, ['at']],
    ],
  ],
  [
    'a map',
    object({ scores }),
    [
      ['{"scores": {"ann": 1, "bo": "2", "数": 3}}', { scores: { ann: 1, 数: 3 } }],
      ['{"scores": {}}', { scores: {} }],
      ['{"scores": {"ann": 1, "bo": 2, ', {}, ['scores']],
    ],
  ],
  [
    'a top-level map',
    scores,
    [
      ['Here: {"ann": 1, "type": 2}', { ann: 1, type: 2 }],
      ['{"scores": {"ann": 1}}', { ann: 1 }],
      [`${JSON.stringify(scores)}\n{"ann": 1}`, { ann: 1 }],
    ],
  ],
  [
    'keys by pattern',
    { type: 'object', patternProperties: { '^x-': { type: 'string' } }, additionalProperties: false },
    [['{"x-a": "1", "b": "2"}', { 'x-a': '1' }]],
  ],
  [
    'an object of anything',
    object({ extra: 'object' }),
    [['{"extra": {"a": [{"b": null}]}}', { extra: { a: [{ b: null }] } }]],
  ],
  [
    "fields named as a schema's are",
    object({ type: 'string', properties: object({ size: 'integer' }) }),
    [['{"type": "object", "properties": {"size": 3}}', { type: 'object', properties: { size: 3 } }]],
  ],
  ['a long id', object({ id: 'integer' }), [['{"id": 9007199254740993}', { id: 9007199254740993n }]]],
  [
    'a nested key that the root has too',
    object({ name: 'string', buyer: object({ name: 'string' }) }),
    [
      ['"name": "Order", "buyer": {"name": "Ann"}}', {}, ['buyer', 'name']],
      ['{"buyer": {"name": "Ann}, "name": "Order"}', { name: 'Order' }, ['buyer']],
    ],
  ],
])('%s', (_name, schema, cases) => {
  test.each(cases.map(([text, value, missing = []]) => [text, value, missing]))('%j', (text, value, missing) => {
    expect(read(text, schema)).toEqual({ value, missing });
  });
});

test('keys such as __proto__ are data', () => {
  const text = '{"__proto__": {"admin": true}, "constructor": {"prototype": {"admin": true}}, "toString": 1}';
  expect(read(text, object({ 'a?': 'string', toString: 'integer', valueOf: 'integer' }))).toEqual({
    value: { toString: 1 },
    missing: ['valueOf'],
  });
  const { value } = extract(text, { type: 'object' });
  expect(JSON.stringify(value)).toBe(text.replaceAll(' ', ''));
  expect([value.admin, {}.admin]).toEqual([undefined, undefined]);
  const named = JSON.parse('{"type":"object","properties":{"__proto__":{"type":"string"}},"required":["__proto__"]}');
  expect(Object.keys(extract('{"__proto__": 1}', named)._reasons)).toEqual(['__proto__']);
});

test.each([
  ['no answer', 'I cannot say.', object({ 'a?': 'string' })],
  ['a map that was cut off', '{"ann": 1, "b', scores],
  ['a rule of the whole', '{"a": "x"}', { ...object({ 'a?': 'string' }), minProperties: 2 }],
])('with no field missing, %s is still partial', (_name, text, schema) => {
  expect(extract(text, schema)).toMatchObject({ _status: 'partial', _reasons: { '': expect.any(String) } });
});

test('what was left out or mended is said', () => {
  expect(extract(`{'a': 5, "b": "x", "c": 1, "d": "cu`, object({ a: 'string', 'b?': 'integer', d: 'string' }))).toEqual(
    {
      value: {},
      _status: 'partial',
      _missing_fields: ['a', 'd'],
      _filled_fields: [],
      _reasons: { a: 'must be string, not integer', d: 'was cut off' },
      _dropped: { b: 'must be integer, not string' },
      _repairs: ['quotes', 'cut_off', 'unknown_keys'],
    },
  );
});

test.each([
  [{ type: 'string' }, /object or an array/],
  [{ type: 'objet' }, /not valid at #\/type/],
  [{ $ref: '#/$defs/gone' }, /not in this schema/],
])('the schema %j is refused', (schema, message) => {
  expect(() => defineOutput(schema)).toThrow(message);
});
