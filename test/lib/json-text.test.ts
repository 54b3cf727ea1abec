import fc from 'fast-check';
import { parse } from 'lossless-json';
import { expect, test } from 'vitest';
import { memoizeJson, stringifyMemoized } from '../../src/lib/json-memo.ts';
import { outlineOf, survey } from '../../src/lib/json-text.ts';
import { nearestNumber, parseJson, stringifyJson } from '../../src/lib/json.ts';

const awkward = fc.string({ unit: fc.constantFrom(...'"\\,:[]{} e', ',12345678901234567890') });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { depthSize: 'small' },
    fc.oneof(awkward, fc.bigInt(), fc.double({ noNaN: true, noDefaultInfinity: true }), fc.constantFrom(true, null)),
    fc.array(tie('value')),
    fc.dictionary(awkward, tie('value'), { noNullPrototype: true }),
  ),
}));
const check = (test) => fc.assert(fc.property(value, test), { seed: 1, numRuns: 500 });

function valuesIn(node) {
  if (typeof node !== 'object' || node === null) return 1;
  const names = Array.isArray(node) ? 0 : Object.keys(node).length;
  return Object.values(node).reduce((sum, child) => sum + valuesIn(child), 1 + names);
}

test('values and names are counted from the text, whatever its strings hold', () => {
  check((node) => survey(stringifyJson(node)).values === valuesIn(node));
  expect(survey(' { "a" :\n[ 1 , true ] } ').values).toBe(5);
});

test('a message around a memoized value has the same text, and the value is read only once', () => {
  check((node) => {
    let reads = 0;
    const content = [node, { toJSON: () => ++reads }];
    memoizeJson(content);
    const messages = [{ 'a"': node, result: { gone: undefined, content, node } }, { content }];
    const texts = messages.map((message) => stringifyMemoized(message, 2));
    content[1] = reads;
    expect(texts).toEqual(messages.map(stringifyJson));
  });
});

test('an outline keeps the plain members of a message and empties the rest', () => {
  check((node) => {
    const outline = outlineOf(stringifyJson({ before: [node], id: '[7', after: { node } }));
    expect(JSON.parse(outline)).toEqual({ before: [], id: '[7', after: {} });
  });
});

test('long numbers are read as a lossless parser reads them', () => {
  check((node) => {
    const text = stringifyJson(node);
    expect(parseJson(text)).toEqual(parse(text, null, nearestNumber));
  });
});

test.each(['{"a":1,12345678901234567890:1}', '[012345678901234567890]', '[12345678901234567890-1]', '[1e999,]'])(
  'a long number does not make %s valid',
  (text) => expect(() => parseJson(text)).toThrow(SyntaxError),
);
