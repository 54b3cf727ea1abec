import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { read, wrongIn } from './support.ts';

const FILE = new URL('../../../../shared/data/structured-output/cases.jsonl', import.meta.url);
const present = existsSync(FILE);
if (!present) console.warn('../shared/data/structured-output is absent, so its cases are skipped.');

describe.skipIf(!present)('the shared structured-output cases (on outside data)', () => {
  const cases = present
    ? readFileSync(FILE, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
    : [{ id: 'all' }];

  // Only the words of these replies tell which of two objects is meant.
  const hasRivals = ({ kind }) => kind === 'example-echo' || kind === 'self-correction';

  test.each(cases.filter((each) => !hasRivals(each)))('$id', ({ text, schema, truncated, expect: right }) => {
    expect(read(text, schema, { truncated })).toEqual({ value: right.value, missing: right.missing.toSorted() });
  });

  test.each(cases.filter(hasRivals))('$id gives no wrong field', ({ text, schema, expect: right }) => {
    const { value, missing } = read(text, schema);
    expect(wrongIn(value, right.value)).toEqual([]);
    expect(missing).toEqual(schema.required.filter((field) => !(field in value)).sort());
  });
});
