// How fast a reply is parsed, compared with jsonrepair followed by JSON.parse and Ajv.
import { deepStrictEqual } from 'node:assert';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { jsonrepair } from 'jsonrepair';
import type * as Library from '../src/lib/output/index.ts';
import { printTable } from './support/report.ts';

const SCHEMA = {
  type: 'object',
  properties: {
    invoice_no: { type: 'string', pattern: '^INV-\\d+$' },
    currency: { enum: ['EUR', 'USD'] },
    paid: { type: 'boolean' },
    buyer: { type: 'object', properties: { name: { type: 'string' }, city: { type: 'string' } }, required: ['name'] },
    lines: {
      type: 'array',
      items: {
        type: 'object',
        properties: {
          sku: { type: 'string' },
          count: { type: 'integer', minimum: 1 },
          price: { type: 'number' },
          note: { type: 'string' },
        },
        required: ['sku', 'count', 'price'],
      },
    },
  },
  required: ['invoice_no', 'currency', 'paid', 'buyer', 'lines'],
};

function invoice(lines: number): object {
  const line = (_: unknown, index: number): object => ({
    sku: `FLT-${index}`,
    count: 1 + (index % 9),
    price: 12.5 + index,
    note: 'Supply air filter, to be left at the loading dock',
  });
  return {
    invoice_no: 'INV-3308',
    currency: 'EUR',
    paid: false,
    buyer: { name: 'Aalto Oy', city: 'Espoo' },
    lines: Array.from({ length: lines }, line),
  };
}

/** Adds syntax errors that jsonrepair repairs too, so that both do the same work. */
function damage(json: string): string {
  const damaged = json
    .replace(/"(\w+)":/g, '$1:')
    .replaceAll('"', "'")
    .replace('false,', 'False, // not yet')
    .replaceAll("dock'", "dock',");
  return `\`\`\`json\n${damaged}\n\`\`\``;
}

/** The median of some batches, in microseconds a call, after as many to warm up. */
function time(work: () => unknown, calls: number, batches = 15): number {
  const batch = (): number => {
    const started = performance.now();
    for (let call = 0; call < calls; call++) work();
    return ((performance.now() - started) * 1000) / calls;
  };
  return Array.from({ length: 2 * batches }, batch)
    .slice(batches)
    .sort((a, b) => a - b)[batches >> 1] as number;
}

export async function run(): Promise<void> {
  const { defineOutput } = (await import(
    new URL('../dist/lib/output/index.js', import.meta.url).href
  )) as typeof Library;
  const output = defineOutput(SCHEMA);
  const validate = new Ajv2020().compile(SCHEMA);
  const rows = [];
  for (const [lines, calls] of [
    [6, 300],
    [7200, 1],
  ] as const) {
    const value = invoice(lines);
    const json = JSON.stringify(value, null, 2);
    for (const [reply, text] of Object.entries({ clean: json, damaged: damage(json) })) {
      const ours = (): unknown => output.extract(text).value;
      const theirs = (): unknown => {
        const repaired: unknown = JSON.parse(jsonrepair(text));
        return validate(repaired) && repaired;
      };
      deepStrictEqual([ours(), theirs()], [value, value]);
      // jsonrepair takes seconds on a large damaged reply, so that is timed once.
      const once = lines > 1000 && reply === 'damaged';
      rows.push({
        reply,
        KB: text.length / 1000,
        'Taskward µs': time(ours, calls),
        'jsonrepair + Ajv µs': time(theirs, calls, once ? 1 : 15),
      });
    }
  }
  printTable('Structured output', rows);
}
