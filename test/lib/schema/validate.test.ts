import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compileSchema } from '../../../src/lib/schema/validate.ts';

const fits = (schema, value) => compileSchema(schema)(value).length === 0;

describe('values', () => {
  test.each([
    ['a draft-04 bound', { minimum: 1, exclusiveMinimum: true }, 2, 1],
    ["OpenAPI's nullable", { type: 'string', nullable: true }, null, 1],
    ['draft-07 dependencies', { dependencies: { a: ['b'] } }, { a: 1, b: 1 }, { a: 1 }],
    ['a price in cents', { multipleOf: 0.01 }, 19.99, 19.999],
    ['an integer past 2^53', { type: 'integer', maximum: 9007199254740993n }, 9007199254740993n, 9007199254740994n],
    ['a name that every object inherits', { required: ['constructor'] }, { constructor: 1 }, {}],
    ['a date', { format: 'date' }, '2028-02-29', '2027-02-29'],
    [
      'unique items in any key order',
      { uniqueItems: true },
      [{ a: 1 }, { a: 2 }],
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
    ],
    ["Python's flags", { pattern: '(?i)^ab$' }, 'AB', 'ABC'],
    ['a lookahead', { pattern: '^(?!\\.)(?=.*\\d)[\\w.]+$' }, 'a1', '.a1'],
    [
      'what a failed alternative saw',
      { anyOf: [{ properties: { a: { const: 1 } } }, { properties: { b: {} } }], unevaluatedProperties: false },
      { a: 1, b: 1 },
      { a: 2, b: 1 },
    ],
  ])('%s', (_name, schema, good, bad) => {
    expect([fits(schema, good), fits(schema, bad)]).toEqual([true, false]);
  });

  test('nothing is coerced, filled in or removed', () => {
    const value = { count: '1', extra: true };
    const schema = { properties: { count: { type: 'integer' }, unit: { default: 'kg' } }, additionalProperties: false };
    expect(
      compileSchema(schema)(value)
        .map(({ path }) => path)
        .sort(),
    ).toEqual(['count', 'extra']);
    expect(value).toEqual({ count: '1', extra: true });
  });

  test('a great many errors are cut to twenty, and in a huge value only the first is looked for', () => {
    const check = compileSchema({ items: { type: 'string' } });
    expect(check(Array(1000).fill(1))).toHaveLength(20);
    expect(check(Array(50_000).fill(1))).toMatchObject([{ path: '0' }]);
  });

  test('a recursive union is not exponential in the depth of the value', () => {
    const branch = (name) => ({ properties: { next: { $ref: '#' } }, required: [name] });
    const deep = Array(100)
      .fill(0)
      .reduce((next) => ({ next, a: 1, b: 1 }), {});
    expect(fits({ anyOf: [branch('a'), branch('b')] }, deep)).toBe(false);
  });
});

describe('patterns', () => {
  test('they match as JavaScript would', () => {
    const atom = fc.constantFrom(
      'a',
      '.',
      '\\d',
      '\\w',
      '\\s',
      '\\S',
      '\\b',
      '[^a]',
      '[\\s]',
      '(a|1)',
      '(?!a)',
      '(?=.1)',
      '🙂',
      '\\p{L}',
      '|',
      '$',
    );
    const piece = fc.tuple(atom, fc.constantFrom('', '', '*', '+', '?', '{2}')).map((parts) => parts.join(''));
    const pattern = fc
      .tuple(fc.constantFrom('', '^'), fc.array(piece, { maxLength: 4 }))
      .map((parts) => parts.flat().join(''));
    const text = fc.string({
      unit: fc.constantFrom('a', '1', ' ', '\n', '\r', '\u00a0', '\v', 'é', '🙂'),
      maxLength: 4,
    });
    const isValid = (source) => {
      try {
        return !!new RegExp(source, 'u');
      } catch {
        return false;
      }
    };
    const agrees = (source, texts) => {
      const check = compileSchema({ pattern: source });
      expect(texts.map((each) => check(each).length === 0)).toEqual(
        texts.map((each) => new RegExp(source, 'u').test(each)),
      );
    };
    fc.assert(fc.property(pattern.filter(isValid), fc.array(text, { minLength: 10 }), agrees), {
      seed: 1,
      numRuns: 500,
    });
  });

  test('one that is cut off refuses the value even where a mismatch would pass, and the budget is for the whole value', () => {
    const slow = { pattern: '^(a+)+\\1$' };
    const text = `${'a'.repeat(100)}!`;
    const cutOff = [{ path: '', message: expect.stringContaining('takes too long') }];
    expect(compileSchema({ not: slow })(text)).toEqual(cutOff);
    expect(
      compileSchema({ items: { not: slow } })(Array.from({ length: 5000 }, (_, index) => `${'a'.repeat(22)}${index}`)),
    ).toEqual(cutOff);
    expect(compileSchema({ patternProperties: { [slow.pattern]: {} } })({ [text]: 1 })).toEqual(cutOff);
  });

  test('a long text passes a sound one', () => {
    expect(fits({ pattern: '^[A-Za-z0-9+/]*={0,2}$' }, 'QUJD'.repeat(250_000))).toBe(true);
  });
});

test.each([
  [{ type: 'thing' }, '#/type'],
  [{ properties: { a: { required: true } } }, '#/properties/a/required'],
  [{ $ref: '#/$defs/gone' }, 'is not in this schema'],
  [{ allOf: [{ $ref: '#' }] }, 'refers to itself'],
  [
    Array(200)
      .fill(0)
      .reduce((items) => ({ items }), {}),
    'levels deep',
  ],
])('an unusable schema names its fault: %#', (schema, cause) => {
  expect(() => compileSchema(schema)).toThrow(cause);
});
