import fc from 'fast-check';
import { isObject, stringifyJson } from '../../src/lib/json.ts';

const TEXTS = [
  ...['', ' ', '__proto__', 'constructor', 'toString', 'length', 'a\u0000b', '\ud800', 'a\udc00', '\r\n', '\u2028'],
  ...["'", '"', '\\', '%', '%zz', '*', '.', '..', '/', '#', '{', '{x}', '{{ x', '(', '[', '$&', '字', '😀', 'İ'],
  ...['0', '-1', '1e999', '2147483648', '99999999999999999999', 'true', 'null', 'x'.repeat(300)],
  ...['0000-01-01T00:00:00Z', '9999-12-31T23:59:59-23:59', 'ann@example.com', '13812341234', '138****1234'],
];
const NUMBERS = [0, -1, 1, 2, 1.5, 1e-9, 2 ** 31, 2 ** 53 - 1, 2 ** 53, 1e300, -1e300, 2n ** 63n, 10n ** 30n];
const MISFITS = [null, null, true, 7, 'a', [], {}, [null], { toString: 1 }, { toString: 1 }, 2n ** 63n, '$deep'];
const DEEP = '['.repeat(8000) + ']'.repeat(8000);
const MARKS = [...'"\'`\\{}[]()<>,:;.*?!&|#$%@=+-/~ \t\n\0\ud800字', '```', '/*', '--', '\\u', '1e400', '0.1e-400'];

const oneOf = (values) => fc.constantFrom(...values);
const position = fc.nat(9999);

/** Awkward text, with `words` among it that mean something to the code under test. */
export function anyText(words = []) {
  return fc.oneof(oneOf([...TEXTS, ...words]), oneOf(words.length > 0 ? words : TEXTS), fc.string({ maxLength: 6 }));
}

export function anyJson(words) {
  const text = anyText(words);
  return fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.oneof(text, text, oneOf(NUMBERS), oneOf(MISFITS)),
      text,
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(text, tie('value'), { maxKeys: 2, noNullPrototype: true }),
    ),
  })).value;
}

/** Values that mostly fit a JSON Schema. */
export function fitting(schema, words) {
  const [text, json, number] = [anyText(words), anyJson(words), oneOf(NUMBERS)];
  const of = ({ type, properties, required = [], items, anyOf, enum: choices } = {}) => {
    if (choices) return oneOf(choices);
    if (anyOf) return fc.oneof(...anyOf.map(of));
    if (properties) {
      const fields = Object.entries(properties).map(([name, field]) => [name, of(field)]);
      return fc.record(Object.fromEntries(fields), { requiredKeys: required, noNullPrototype: true });
    }
    if (type === 'array') return fc.array(of(items), { maxLength: 3 });
    const object = fc.dictionary(text, json, { maxKeys: 3, noNullPrototype: true });
    return { string: text, number, integer: number, boolean: fc.boolean(), object }[type] ?? json;
  };
  return of(schema);
}

function* nodesOf(value, path = []) {
  yield { path, value };
  if (typeof value === 'object' && value !== null)
    for (const [key, child] of Object.entries(value)) yield* nodesOf(child, [...path, key]);
}

/** A copy with one node replaced, or removed if `next` is undefined. */
function replaced(value, [step, ...rest], next) {
  if (step === undefined) return next;
  const entries = Object.entries(value)
    .map(([key, child]) => [key, key === step ? replaced(child, rest, next) : child])
    .filter(([, child]) => child !== undefined);
  return Array.isArray(value) ? entries.map(([, child]) => child) : Object.fromEntries(entries);
}

function spliced(text, at, removed, added) {
  const start = at % (text.length + 1);
  return text.slice(0, start) + added + text.slice(start + removed);
}

/** Changes a node and keeps its type, so that the value passes more checks. */
function varied(node, text, choice) {
  if (typeof node === 'string') return choice % 2 ? text : spliced(node, choice >> 1, 0, text);
  if (Array.isArray(node)) return [...node, choice % 2 ? text : (node[0] ?? null)];
  if (isObject(node)) return { ...node, [text]: choice % 2 ? text : (Object.values(node)[0] ?? null) };
  return typeof node === 'boolean' ? !node : NUMBERS[choice % NUMBERS.length];
}

/** The keys and short strings of some values. */
export function wordsIn(values) {
  const words = [...nodesOf(values)].flatMap(({ path, value }) => [path.at(-1), value]);
  return [...new Set(words.filter((word) => typeof word === 'string' && word.length < 60))];
}

/** One of some valid JSON values, after a few edits. It shrinks towards no edits. */
export function mutated(valid, words = wordsIn(valid)) {
  // Each gives what takes a node's place.
  const changes = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(anyText(words), position).map((given) => (node) => varied(node, ...given)) },
    { weight: 2, arbitrary: oneOf(MISFITS).map((value) => () => value) },
    anyJson(words).map((value) => () => value),
    position.map((from) => (_node, nodes) => nodes[from % nodes.length].value),
    oneOf([() => undefined, () => undefined, (node) => [node]]),
  );
  const apply = (whole, [at, change]) => {
    const nodes = [...nodesOf(whole)];
    const { path, value } = nodes[(at + 1) % nodes.length];
    return replaced(whole, path, change(value, nodes)) ?? null;
  };
  const edits = fc.array(fc.tuple(position, changes), { maxLength: 3 });
  return fc.tuple(oneOf(valid), edits).map(([value, list]) => list.reduce(apply, value));
}

/** Text after a few pieces have been cut out of it or put into it. */
export function mutatedText(valid, words = []) {
  const edit = fc.tuple(position, fc.nat(4), fc.oneof(oneOf(MARKS), anyText(words)));
  return fc
    .tuple(Array.isArray(valid) ? oneOf(valid) : valid, fc.array(edit, { maxLength: 4 }))
    .map(([text, edits]) => edits.reduce((whole, each) => spliced(whole, ...each), text));
}

/** Values as JSON text, whose syntax is now and then damaged. In it, "$deep" becomes more levels than a stack holds. */
export function serialized(values) {
  const texts = values.map((value) => stringifyJson(value).replace('"$deep"', DEEP));
  return fc.oneof({ weight: 12, arbitrary: texts }, mutatedText(texts));
}

/** Usually the valid value, for a case that has many parts and should not fail at its first. */
export function mostly(valid, otherwise, weight = 3) {
  return fc.oneof({ weight, arbitrary: fc.constant(valid) }, otherwise);
}

/** Any text or value, made into something that `fetch` will send as a header. */
export const asHeader = (value) => asText(value).replace(/[^\x20-\x7e\xa0-\xff]/g, '\xe9');

export const asText = (value) => (typeof value === 'string' ? value : stringifyJson(value));
