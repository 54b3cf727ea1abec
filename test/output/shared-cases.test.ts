import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { read } from './support.ts';

const FILE = new URL('../../../shared/data/structured-output/cases.jsonl', import.meta.url);
const present = existsSync(FILE);
if (!present) console.warn('../shared/data/structured-output is absent, so its cases are skipped.');

describe.skipIf(!present)('the shared structured-output cases', () => {
  const cases = present
    ? readFileSync(FILE, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
    : [{ id: 'all' }];

  test.each(cases)('$id', ({ text, schema, truncated, expect: { value, missing } }) => {
    expect(read(text, schema, { truncated })).toEqual({ value, missing: missing.toSorted() });
  });
});
