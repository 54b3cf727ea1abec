import { ProtocolError } from '@modelcontextprotocol/server';
import { describe, expect, test } from 'vitest';
import { asking, form, report, ROOTS, sample, say, SESSIONS, STATELESS, text } from './serve.ts';
import { ASKABLE, connect, connectByHand, jsonOf, messagesOf, REVISIONS, startBehindGateway } from './support.ts';

const BLOCKS = [
  { ...text('A chart'), annotations: { audience: ['user'], priority: 0.5 } },
  { type: 'image', mimeType: 'image/png', data: Buffer.alloc(150_000, 'png').toString('base64') },
  { type: 'audio', mimeType: 'audio/wav', data: 'UklGRg==' },
  { type: 'resource_link', uri: 'note://a', name: 'a' },
  { type: 'resource', resource: { uri: 'note://b', mimeType: 'application/pdf', blob: 'JVBERg==' } },
];
const LINK = { mode: 'url', message: 'Sign in.', url: 'https://example.com/sign-in' };
const ANSWERS = {
  'elicitation/create': ({ message, url }) => ({
    action: 'accept',
    ...(!url && { content: { name: `re: ${message}` } }),
  }),
  'sampling/createMessage': ({ messages }) => ({ role: 'assistant', model: 'scripted', content: messages[0].content }),
  'roots/list': () => ({ roots: [{ uri: 'file:///home/ann' }] }),
};

const offer = () => ({
  tools: {
    blocks: () => ({ content: BLOCKS }),
    interview: asking([{ first: form('Who?') }, { second: form('Sure?'), reply: sample('Hello'), roots: ROOTS }]),
    sign_in: asking([{ link: { method: 'elicitation/create', params: LINK } }]),
    async work(_args, context) {
      await report(context, 1, 2);
      await context.log('debug', 'chatter');
      await context.log('error', 'trouble');
      return say('done');
    },
  },
  prompts: {
    greet: {
      arguments: [{ name: 'who' }],
      run: ({ who }) => ({ messages: [{ role: 'user', content: text(`Hello, ${who}`) }] }),
    },
    ask: asking([{ who: form('Who?') }], ({ who }) => ({
      messages: [{ role: 'user', content: text(who.content.name) }],
    })),
  },
  resources: { 'note://a': () => ({ text: 'Note A' }), 'note://b': () => ({ blob: 'JVBERg==' }) },
  templates: { 'order://{id}/status': ({ id }) => ({ text: `${id} is late` }) },
});

describe.each(REVISIONS.flatMap((near) => REVISIONS.map((far) => [near, far])))(
  'a client on %s, a server on %s',
  (near, far) => {
    test('every content type arrives unchanged', async () => {
      const { taskward } = await startBehindGateway(far, offer());
      expect((await (await connect(taskward, near)).call('up_blocks')).content).toEqual(BLOCKS);
    });

    test('resources, templates, prompts and completions are relayed', async () => {
      const { taskward } = await startBehindGateway(far, offer());
      const client = await connect(taskward, near);
      const read = async (uri) => (await client.readResource({ uri })).contents;
      const complete = async (ref) =>
        (await client.complete({ ref, argument: { name: 'x', value: 'A' } })).completion.values;

      expect((await client.listResources()).resources).toMatchObject([{ uri: 'note://a' }, { uri: 'note://b' }]);
      expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([
        { uriTemplate: 'order://{id}/status' },
      ]);
      expect(await read('note://b')).toEqual([{ uri: 'note://b', blob: 'JVBERg==' }]);
      expect(await read('order://A-1/status')).toMatchObject([{ text: 'A-1 is late' }]);
      await expect(read('note://c')).rejects.toMatchObject({ data: { uri: 'note://c' } });

      expect((await client.listPrompts()).prompts).toMatchObject([
        { name: 'up_greet', arguments: [{ name: 'who' }] },
        { name: 'up_ask' },
      ]);
      const { messages } = await client.getPrompt({ name: 'up_greet', arguments: { who: 'Ann' } });
      expect(messages).toEqual([{ role: 'user', content: text('Hello, Ann') }]);
      expect(await complete({ type: 'ref/prompt', name: 'up_greet' })).toEqual(['A… of greet']);
      expect(await complete({ type: 'ref/resource', uri: 'order://{id}/status' })).toEqual([
        'A… of order://{id}/status',
      ]);
    });

    test('elicitation, sampling and roots reach the client, in a call that is journalled once', async () => {
      const { taskward } = await startBehindGateway(far, offer());
      const client = await connect(taskward, near, { capabilities: ASKABLE, answers: ANSWERS });

      const result = await client.call('up_interview');
      expect(jsonOf(result)).toEqual({
        second: { action: 'accept', content: { name: 're: Sure?' } },
        reply: { role: 'assistant', model: 'scripted', content: text('Hello') },
        roots: { roots: [{ uri: 'file:///home/ann' }] },
      });
      const events = await taskward.task(result._meta['taskward/audit_id']).events();
      expect(events.map(({ type }) => type)).toEqual(['call.started', 'call.finished']);
      expect(jsonOf(await client.call('up_sign_in'))).toEqual({ link: { action: 'accept' } });
      expect((await client.getPrompt({ name: 'up_ask' })).messages[0].content).toEqual(text('re: Who?'));
    });

    test('a client that cannot answer is told what it lacks', async () => {
      const { taskward } = await startBehindGateway(far, offer());
      const client = await connectByHand(taskward, near);
      const [{ error, result }] = await messagesOf(client.send(1, 'tools/call', { name: 'up_interview' }));
      if (near === STATELESS && far === STATELESS)
        expect(error).toMatchObject({ code: -32021, data: { requiredCapabilities: { elicitation: {} } } });
      else
        expect(result).toMatchObject({
          isError: true,
          content: expect.arrayContaining([{ type: 'text', text: expect.stringContaining('elicitation/create') }]),
        });
    });

    test('progress and logs reach the client, at the level that it asks for', async () => {
      const { taskward } = await startBehindGateway(far, offer());
      const client = await connectByHand(taskward, near);
      if (near !== STATELESS) await client.send(1, 'logging/setLevel', { level: 'warning' });
      const _meta = { progressToken: 'mine', 'io.modelcontextprotocol/logLevel': 'warning' };
      expect(await messagesOf(client.send(2, 'tools/call', { name: 'up_work', _meta }))).toMatchObject([
        { method: 'notifications/progress', params: { progressToken: 'mine', progress: 1, total: 2 } },
        { method: 'notifications/message', params: { level: 'error', data: 'trouble' } },
        { id: 2, result: say('done') },
      ]);
    });

    test('changes to lists and resources are told once the new ones are served', async () => {
      const { taskward, up } = await startBehindGateway(far, { ...offer(), tools: { read: say, old: say } });
      const client = await connect(taskward, near);
      const lists = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
      if (near === STATELESS) await client.listen({ ...lists, resourceSubscriptions: ['note://a'] });
      else await client.subscribeResource({ uri: 'note://a' });
      const toolsWhenTold = new Promise((resolve) =>
        client.setNotificationHandler('notifications/tools/list_changed', () => resolve(client.toolNames())),
      );

      delete up.tools.old;
      up.tools.new = say;
      up.changed('tools');
      expect((await toolsWhenTold).sort()).toEqual(['up_new', 'up_read']);
      expect(jsonOf(await client.call('up_new', { a: 1 }))).toEqual({ a: 1 });
      await expect(client.call('up_old')).rejects.toMatchObject({ code: -32602 });
      expect(client.heard('prompts/list_changed')).toEqual([]);

      delete up.prompts.ask;
      delete up.resources['note://b'];
      up.changed('prompts');
      up.changed('resources');
      await expect.poll(() => client.heard('prompts/list_changed')).toHaveLength(1);
      await expect.poll(() => client.heard('resources/list_changed')).toHaveLength(1);
      up.updated('note://a');
      await expect.poll(() => client.heard('resources/updated')).toMatchObject([{ uri: 'note://a' }]);
    });
  },
);

test('a link that a server wants followed before a call is not lost', async () => {
  const locked = () => {
    throw new ProtocolError(-32042, 'Sign in first.', { elicitations: [{ ...LINK, elicitationId: 'e1' }] });
  };
  const { taskward } = await startBehindGateway(SESSIONS, { tools: { locked } });
  const result = await (await connect(taskward, STATELESS)).call('up_locked');
  expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringContaining(LINK.url) }] });
});

test.each(['2025-06-18', '2025-03-26', '2024-11-05'])(
  'a client on %s gets what it can hold, and a note of the rest',
  async (revision) => {
    const tools = { blocks: () => ({ content: BLOCKS, structuredContent: { count: 3 } }) };
    const { taskward } = await startBehindGateway(STATELESS, { tools });
    const client = await connect(taskward, revision);
    expect(await client.toolNames()).toEqual(['up_blocks']);
    const { content, structuredContent } = await client.call('up_blocks');
    expect(content.map(({ type }) => type).join(' ')).toBe(
      {
        '2025-06-18': 'text image audio resource_link resource',
        '2025-03-26': 'text image audio text resource text',
        '2024-11-05': 'text image text resource text resource text',
      }[revision],
    );
    for (const kept of ['UklGRg==', 'note://a']) expect(JSON.stringify(content)).toContain(kept);
    expect(structuredContent ? JSON.stringify(structuredContent) : content.at(-1).text).toContain('{"count":3}');
  },
);
