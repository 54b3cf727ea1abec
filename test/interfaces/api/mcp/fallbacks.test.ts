import { ProtocolError } from '@modelcontextprotocol/server';
import { describe, expect, test } from 'vitest';
import { STATELESS } from './serve.ts';
import { connect, REVISIONS, startBehindGateway } from './support.ts';

const stock = { type: 'object', properties: { stock: { type: 'integer' } }, required: ['stock'] };

describe.each(REVISIONS)('a fallback, for a client on %s that checks output schemas,', (revision) => {
  async function answerUnder(outputSchema, value) {
    const run = () => {
      throw new ProtocolError(-32603, 'The database is down.');
    };
    const { taskward } = await startBehindGateway(
      STATELESS,
      { tools: { count: { outputSchema, annotations: { readOnlyHint: true }, run } } },
      { tools: { up_count: { fallback: { value } } } },
    );
    const client = await connect(taskward, revision);
    await client.listTools();
    return client.call('up_count');
  }

  test.each([
    ['no schema', undefined],
    ['an open schema', stock],
    ['a closed schema', { ...stock, additionalProperties: false }],
  ])('says that it is degraded in its text and in its structured result, under %s', async (_name, schema) => {
    const { isError, content, structuredContent } = await answerUnder(schema, { stock: 0 });
    expect(content[0].text).toMatch(/degraded.*stand-in/);
    expect([isError, structuredContent]).toEqual([undefined, { stock: 0, taskward_degraded: content[0].text }]);
  });

  test.each([
    ['a schema with no room for the note', { ...stock, maxProperties: 1 }, { stock: 0 }, true],
    ['a value that does not fit', stock, { stock: 'unknown' }, true],
    ['a list', undefined, [0], undefined],
  ])('comes as text alone, given %s', async (_name, schema, value, failed) => {
    const { isError, content, structuredContent } = await answerUnder(schema, value);
    expect([isError, structuredContent]).toEqual([failed, undefined]);
    expect(content.map(({ text }) => text)).toEqual([expect.stringContaining('degraded'), JSON.stringify(value)]);
  });
});
