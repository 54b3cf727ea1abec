import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { embedTaskward } from '../../../support/taskward.ts';
import { say, STATELESS } from './serve.ts';
import { connect, connectByHand, messagesOf, REVISIONS, startBehindGateway } from './support.ts';

describe.each(REVISIONS)('a client on %s', (near) => {
  test('a hidden tool answers as one that does not exist', async () => {
    const { taskward, up } = await startBehindGateway(
      near,
      { tools: { read_note: say, delete_note: say } },
      { keys: { reader: { secret: 'reader', role: 'reader' } }, roles: { reader: { direct_tools: ['up_read_note'] } } },
    );
    const client = await connectByHand(taskward, near, { secret: 'reader' });
    const call = (name) => messagesOf(client.send(1, 'tools/call', { name }));
    const absent = await call('up_no_such_tool');
    expect(absent).toMatchObject([{ error: { code: -32602 } }]);
    expect([await call('up_delete_note'), await call('delete_note')]).toEqual([absent, absent]);
    expect(up.received('tools/call')).toEqual([]);
    expect(await (await connect(taskward, near, { secret: 'reader' })).toolNames()).toEqual(['up_read_note']);
  });

  test('structured content and its schema come through', async () => {
    const outputSchema = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
    const count = { outputSchema, run: ({ content }) => ({ content, structuredContent: { count: 3 } }) };
    const { taskward } = await startBehindGateway(near, { tools: { count } });
    const client = await connect(taskward, near);
    expect((await client.listTools()).tools[0].outputSchema).toEqual(outputSchema);
    for (const content of [say('done').content, []])
      expect((await client.call('up_count', { content })).structuredContent).toEqual({ count: 3 });
  });

  test('integers past 2^53 keep their digits', async () => {
    const schema = '{"type":"object","properties":{"id":{"type":"integer"}}}';
    const results = {
      'server/discover': `{"supportedVersions":["${STATELESS}"],"capabilities":{"tools":{}}}`,
      'tools/list': `{"tools":[{"name":"get","inputSchema":${schema},"outputSchema":${schema}}]}`,
      'tools/call': '{"content":[],"structuredContent":{"id":9007199254740993}}',
    };
    // By hand, since the SDK would round the number itself.
    const sent = [];
    const server = createServer(async (request, response) => {
      sent.push(await readText(request));
      const { id, method } = JSON.parse(sent.at(-1));
      response.setHeader('content-type', 'application/json');
      response.end(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${results[method]}}`);
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    const taskward = await embedTaskward({ servers: { up: { url: `http://127.0.0.1:${server.address().port}` } } });

    const client = await connectByHand(taskward, near);
    const response = await client.send(9007199254740995n, 'tools/call', {
      name: 'up_get',
      arguments: { id: 9007199254740993n },
    });
    expect(await response.text()).toMatch(/"id":9007199254740995,.*"structuredContent":\{"id":9007199254740993\}/);
    expect(sent.at(-1)).toContain('"arguments":{"id":9007199254740993}');
  });
});
