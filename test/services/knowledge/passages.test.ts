import fc from 'fast-check';
import { expect, test } from 'vitest';
import { passagesOf } from '../../../src/services/knowledge/passages.ts';

const prose = (word, count = 40) => `${word} goes here. `.repeat(count).trim();

test('a passage starts at a heading, and knows the headings above it', () => {
  const code = '```sh\n# not a heading\n```';
  const text = `# Returns\n## Shoes\n${prose('Size')}\n${code}\n### Boots\n${prose('Mud')}\n## Phones\n${prose('Seal')}`;
  expect(passagesOf(text)).toEqual([
    { heading: '', text: `# Returns\n## Shoes\n${prose('Size')}\n${code}` },
    { heading: 'Returns > Shoes', text: `### Boots\n${prose('Mud')}` },
    { heading: 'Returns', text: `## Phones\n${prose('Seal')}` },
  ]);
});

test('an underlined paragraph is a heading, but a rule under anything else is not', () => {
  const others = '- item\nmore\n---\n\n---\nA | B\n--- | ---\n1 | 2\n---\n\n    code\n---\n```\ncode\n===\n```';
  const [returns, shoes] = [`Returns\n===\n${prose('Size')}\n\n${others}`, `Shoes and\nboots\n---\n${prose('Mud')}`];
  expect(passagesOf(`${returns}\n${shoes}\n### Laces\n${prose('Knot')}`)).toEqual([
    { heading: '', text: returns },
    { heading: 'Returns', text: shoes },
    { heading: 'Returns > Shoes and boots', text: `### Laces\n${prose('Knot')}` },
  ]);
});

test('a long section is cut between sentences, in Chinese too', () => {
  for (const long of [prose('Size', 300), '退货须在七天内提出。'.repeat(200)]) {
    const passages = passagesOf(`# Terms\n\n${long}`);
    expect(passages.length).toBeGreaterThan(3);
    for (const { text } of passages) expect(text).toMatch(/[.。]$/);
    expect(passages.at(-1).heading).toBe('Terms');
  }
});

test('each part of a long table keeps its head', () => {
  const head = '| Zone | Fee |\n| --- | --: |\n';
  const passages = passagesOf(head + Array.from({ length: 300 }, (_, at) => `| Z${at} | ${at} |`).join('\n'));
  expect(passages.length).toBeGreaterThan(3);
  for (const { text } of passages) expect(text.startsWith(head)).toBe(true);
});

test('whatever the text, none of it is lost and every passage is short', () => {
  const piece = fc.constantFrom('word', ' ', '. ', '\n', '\n\n', '\n# ', '```', '退', '😀', '。', ', ');
  const run = fc.tuple(piece, fc.constantFrom(1, 1, 1, 40, 700)).map(([text, times]) => text.repeat(times));
  const property = fc.property(fc.array(run, { maxLength: 30, size: 'max' }), (runs) => {
    const passages = passagesOf(runs.join('')).map(({ text }) => text);
    expect(passages.join('').replace(/\s/g, '')).toBe(runs.join('').replace(/\s/g, ''));
    expect(passages.filter((text) => Buffer.byteLength(text) > 2500 || !text.isWellFormed())).toEqual([]);
  });
  fc.assert(property, { seed: 3, numRuns: 100 });
});

test('a table keeps its header right under a heading, and a row too long for a passage keeps its column names', () => {
  const rows = Array.from({ length: 300 }, (_, at) => `Z${at} | ${at}`).join('\n');
  for (const { text } of passagesOf(`# Fees\nZone | Fee\n--- | ---\n${rows}`)) expect(text).toContain('Zone | Fee\n');

  const passages = passagesOf(`| Item | Rule | Fee |\n|---|---|---|\n| Sofa | ${prose('Size', 200)} | 45 |`);
  for (const { text } of passages) expect(text).toMatch(/^Item: Sofa(\n(Rule|Fee): .*)*$/);
  expect(passages.at(-1).text).toContain('Fee: 45');
});
