import { describe, expect, test } from 'vitest';
import { ProviderSchemas } from '../../../src/infra/models/provider-schemas.ts';
import { textOf, toolCallsOf } from '../../../src/infra/models/types.ts';
import { parseJson, stringifyJson } from '../../../src/lib/json.ts';
import { startModel } from '../../support/model.ts';
import { freePort } from '../../support/ports.ts';
import { embedTaskward } from '../../support/taskward.ts';

const hello = [{ role: 'user', content: 'Hello' }];
const BIG = '9007199254740993';
const get = { name: 'get', inputSchema: { type: 'object' } };

async function setUp(script, settings = {}) {
  const server = await startModel(script);
  const { gateway } = await embedTaskward({ model: { ...server.config, ...settings } });
  return { ...server, model: gateway.models.get() };
}

/** Asks, then sends the reply back as a restarted runner would, from its JSON. Gives the second request. */
async function secondRequest({ model, requests }, streamed) {
  const onText = streamed ? () => {} : undefined;
  const { message } = await model.ask({ messages: hello, tools: [get], onText });
  const [call] = toolCallsOf(message);
  expect(call.arguments).toBe(`{"id":${BIG}}`);
  const result = { role: 'tool', id: call.id, name: 'get', content: 'found' };
  await model.ask({ messages: [...hello, parseJson(stringifyJson(message)), result], tools: [get], onText });
  return requests[1];
}

describe.each([
  ['plain', false],
  ['streamed', true],
])('reasoning state and big integers go back unchanged, %s', (_name, streamed) => {
  test('Chat Completions', async () => {
    const extra = {
      reasoning_details: [{ type: 'reasoning.encrypted', data: 'sealed', index: 0 }],
      thinking_blocks: [{ type: 'thinking', thinking: 't', signature: 's' }],
    };
    const extra_content = { google: { thought_signature: 'signed' } };
    const turn = { reasoning: 'r1', calls: [{ name: 'get', args: `{"id":${BIG}}`, extra_content }], extra };
    const { body } = await secondRequest(await setUp([turn, 'Done']), streamed);
    expect(body.messages[1]).toMatchObject({
      reasoning_content: 'r1',
      ...extra,
      tool_calls: [{ function: { arguments: `{"id":${BIG}}` }, extra_content }],
    });
  });

  test('Anthropic', async () => {
    const content = [
      { type: 'thinking', thinking: 'Hmm', signature: 'signed' },
      { type: 'redacted_thinking', data: 'sealed' },
      { type: 'tool_use', id: 't1', name: 'get', input: { id: BigInt(BIG) } },
    ];
    const usage = { input_tokens: 3, output_tokens: 4 };
    const block = (index, content_block, ...deltas) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ];
    const events = [
      { type: 'message_start', message: { id: 'm', usage } },
      ...block(
        0,
        { type: 'thinking', thinking: '' },
        { type: 'thinking_delta', thinking: 'Hmm' },
        { type: 'signature_delta', signature: 'signed' },
      ),
      ...block(1, content[1]),
      ...block(2, { ...content[2], input: {} }, { type: 'input_json_delta', partial_json: `{"id":${BIG}}` }),
      { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage },
      { type: 'message_stop' },
    ];
    const turn = streamed ? { events } : { body: { type: 'message', content, stop_reason: 'tool_use', usage } };
    const { body, path } = await secondRequest(await setUp(() => turn, { provider: 'anthropic' }), streamed);
    expect(path).toBe('/v1/messages');
    expect(body.messages[1].content).toEqual(content);
  });

  test('Gemini', async () => {
    const part = { functionCall: { name: 'get', args: { id: BigInt(BIG) } }, thoughtSignature: 'signed' };
    const reply = { candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] };
    const turn = streamed ? { events: [reply] } : { body: reply };
    const { body } = await secondRequest(await setUp(() => turn, { provider: 'gemini' }), streamed);
    expect(body.contents[1].parts).toMatchObject([part]);
  });

  test("OpenAI's Responses", async () => {
    const reasoning = { type: 'reasoning', id: 'rs_1', encrypted_content: 'sealed', summary: [] };
    const call = { type: 'function_call', call_id: 'c1', name: 'get', arguments: `{"id":${BIG}}` };
    const output = [reasoning, { ...call, id: 'fc_1', status: 'completed' }];
    const usage = { input_tokens: 3, output_tokens: 4 };
    const events = [
      ...output.flatMap((item, output_index) =>
        ['added', 'done'].map((step) => ({ type: `response.output_item.${step}`, output_index, item })),
      ),
      { type: 'response.completed', response: { usage } },
    ];
    const turn = streamed ? { events } : { body: { id: 'r', created_at: 1, output, usage } };
    const { body } = await secondRequest(await setUp(() => turn, { api: 'responses', name: 'gpt-5-mini' }), streamed);
    expect(body).toMatchObject({ store: false, include: ['reasoning.encrypted_content'], tools: [{ strict: false }] });
    expect(body.input.slice(1, 3)).toMatchObject([reasoning, call]);
  });
});

test('a streamed reply arrives in pieces, and ends as the plain one does', async () => {
  const { model } = await setUp(() => ({ text: '打印机卡纸 🖨️ and more words', finish: 'length' }));
  const deltas = [];
  const streamed = await model.ask({ messages: hello, onText: (delta) => deltas.push(delta) });
  expect(deltas.length).toBeGreaterThan(1);
  expect(deltas.join('')).toBe(textOf(streamed.message));
  expect(streamed).toMatchObject({ finish: 'length', usage: { input_tokens: 10, output_tokens: 5 } });
  expect(streamed).toEqual(await model.ask({ messages: hello }));
});

describe('a Chat Completions stream', () => {
  const ending = { choices: [{ finish_reason: 'stop' }] };
  const turnOf = (...deltas) => ({ events: [...deltas.map((delta) => ({ choices: [{ delta }] })), ending] });
  const call = (name, args, fields) => ({ tool_calls: [{ function: { name, arguments: args }, ...fields }] });
  const calls = [
    { type: 'tool_call', id: 'a', name: 'get', arguments: '{"id":1}' },
    { type: 'tool_call', id: 'b', name: 'put', arguments: '{}' },
  ];

  test('is read however its server divides calls and reasoning', async () => {
    const thought = (text) => ({ content: [{ type: 'thinking', thinking: [{ type: 'text', text }] }] });
    const { model } = await setUp([
      turnOf(
        call(null, '{"id"', { index: 0 }),
        call('put', '{', { index: 1, id: 'b' }),
        call('get', ':1}', { index: 0, id: 'a' }),
        call(null, '}', { index: 1 }),
      ),
      turnOf(call('get', '{"id"', { id: 'a' }), call(null, ':1}'), call('put', '{}', { id: 'b' })),
      turnOf(
        thought('Hm'),
        thought('m'),
        { content: [{ type: 'text', text: 'Ye' }], refusal: false },
        { content: 's' },
      ),
    ]);
    const next = async () => (await model.ask({ messages: hello })).message.content;
    expect(await next()).toEqual(calls);
    expect(await next()).toEqual(calls);
    expect(await next()).toEqual([
      { type: 'reasoning', text: 'Hmm' },
      { type: 'text', text: 'Yes' },
    ]);
  });

  test('is no reply if an event is an error or cannot be read', async () => {
    const events = [{ error: { message: 'Overloaded' } }, '{"choices":', { choices: [{ delta: { content: 7 } }] }];
    const { model } = await setUp(
      events.map((event) => ({ events: [event, ending] })),
      { max_retries: 0 },
    );
    for (const said of ['failed: Overloaded', "not in the provider's format", "not in the provider's format"])
      await expect(model.ask({ messages: hello })).rejects.toThrow(said);
  });
});

test('arguments that are not JSON are handed over as written', async () => {
  const { model } = await setUp(() => ({ calls: [{ name: 'get', args: '{"id": 1' }] }));
  for (const onText of [undefined, () => {}])
    expect(toolCallsOf((await model.ask({ messages: hello, onText })).message)[0].arguments).toBe('{"id": 1');
});

test('an image goes as an image or as a note, never as text', async () => {
  const data = Buffer.alloc(3000, 7).toString('base64');
  const calls = ['a', 'b'].map((id) => ({ type: 'tool_call', id, name: 'get', arguments: '{}' }));
  const messages = [
    ...hello,
    { role: 'assistant', content: calls },
    { role: 'tool', id: 'a', name: 'get', content: [{ type: 'image', mimeType: 'image/png', data }] },
    { role: 'tool', id: 'b', name: 'get', content: 'plain' },
  ];
  const [sighted, blind] = [await setUp(['Ok'], { images: true }), await setUp(['Ok'])];
  await Promise.all([sighted, blind].map(({ model }) => model.ask({ messages })));
  const sent = sighted.requests[0].body.messages;
  expect(sent.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'tool', 'assistant', 'user']);
  expect(sent[5].content[1].image_url.url).toBe(`data:image/png;base64,${data}`);
  expect(blind.requests[0].text).not.toContain(data);
  expect(blind.requests[0].body.messages[2].content).toContain('image/png, 3000 bytes');
});

describe('failures', () => {
  test('a retry waits as long as Retry-After says', async () => {
    const times = [];
    const { model } = await setUp(() =>
      times.push(Date.now()) === 1 ? { status: 429, headers: { 'retry-after': '1' } } : 'Hi',
    );
    expect(textOf((await model.ask({ messages: hello })).message)).toBe('Hi');
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(990);
  });

  test('token counts are whole and in range, whatever is reported', async () => {
    const { model } = await setUp([{ text: 'Hi', usage: { prompt_tokens: 1e300, completion_tokens: -1.5 } }]);
    expect((await model.ask({ messages: hello })).usage).toMatchObject({ input_tokens: 2 ** 31 - 1, output_tokens: 0 });
  });

  test('an absurd Retry-After is passed on as a year', async () => {
    const { model } = await setUp(() => ({ status: 429, headers: { 'retry-after': '9'.repeat(30) } }));
    await expect(model.ask({ messages: hello })).rejects.toMatchObject({ details: { retry_after: 366 * 86_400 } });
  });

  test('a long Retry-After is passed to the caller', async () => {
    const { model, requests } = await setUp(() => ({ status: 429, headers: { 'retry-after': '600' } }));
    await expect(model.ask({ messages: hello })).rejects.toMatchObject({
      code: 'model_failed',
      details: { retry_after: 600 },
    });
    expect(requests).toHaveLength(1);
  });

  test('retries stop at max_retries', async () => {
    const { model, requests } = await setUp(() => ({ status: 503, headers: { 'retry-after': '0' } }), {
      max_retries: 3,
    });
    await expect(model.ask({ messages: hello })).rejects.toThrow('answered 503');
    expect(requests).toHaveLength(4);
  });

  test('a refused key is not retried, and not repeated', async () => {
    const api_key = 'sk-0123456789';
    const { model, requests } = await setUp(() => ({ status: 401, error: `Bad key ${api_key}` }), { api_key });
    await expect(model.ask({ messages: hello })).rejects.toThrow('answered 401: Bad key ***');
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${api_key}`]);
  });

  test('a server that is not there is named', async () => {
    const { model } = await setUp([], { base_url: `http://127.0.0.1:${await freePort()}/v1`, max_retries: 0 });
    await expect(model.ask({ messages: hello })).rejects.toThrow('ECONNREFUSED');
  });

  test('a stream that stops short or stalls is retried, and is never a reply', async () => {
    const text = 'A reply of some length';
    const script = [{ text, cutAfter: 3 }, { text, cutAfter: 2, stall: true }, text];
    const { model, requests } = await setUp(script, { timeout: '1s' });
    expect(textOf((await model.ask({ messages: hello })).message)).toBe(text);
    await expect.poll(() => requests[1].closed).toBe(true);
  });

  test('a silent model times out', async () => {
    const { model } = await setUp([{ stall: true }], { timeout: '100ms', max_retries: 0 });
    await expect(model.ask({ messages: hello })).rejects.toMatchObject({ code: 'timeout' });
  });

  test.each(['stream', 'stream_options'])(
    'a server that refuses `%s` is asked without it from then on',
    async (field) => {
      const refusal = { status: 400, error: `Unsupported parameter: '${field}'.` };
      const { model, requests } = await setUp((body) => (field in body ? refusal : 'Hi'));
      for (let asked = 0; asked < 2; asked++) expect(textOf((await model.ask({ messages: hello })).message)).toBe('Hi');
      expect(requests).toHaveLength(3);
    },
  );

  test('a field stays if leaving it out did not help', async () => {
    const refusal = { status: 400, error: 'The `stream_options` are fine, but something else is not.' };
    const { model, requests } = await setUp([refusal, refusal, 'Hi']);
    await expect(model.ask({ messages: hello })).rejects.toMatchObject({ code: 'model_failed' });
    await model.ask({ messages: hello });
    expect(requests[2].body.stream_options).toEqual({ include_usage: true });
  });

  test.each([{ stall: true }, { status: 429, headers: { 'retry-after': '50' } }])(
    'a wait can be cancelled',
    async (turn) => {
      const { model, requests } = await setUp([turn]);
      const controller = new AbortController();
      const reply = model.ask({ messages: hello, signal: controller.signal });
      await expect.poll(() => requests.length).toBe(1);
      controller.abort();
      await expect(reply).rejects.toMatchObject({ code: 'cancelled' });
    },
  );
});

describe('schemas', () => {
  const refusing = () => ({ status: 400 });
  const sent = async (provider, request) => {
    const { model, requests } = await setUp(refusing, { provider });
    await model.ask({ messages: hello, ...request }).catch(() => {});
    return requests[0].body;
  };

  test.each([
    ['anthropic', (body) => body.tools[0].input_schema],
    ['openai', (body) => body.tools[0].function.parameters],
  ])('%s gets a root union as one object', async (provider, schemaIn) => {
    const branch = (name, type) => ({ properties: { [name]: { type } }, required: [name] });
    const inputSchema = { type: 'object', oneOf: [branch('id', 'integer'), branch('slug', 'string')] };
    const before = structuredClone(inputSchema);
    expect(schemaIn(await sent(provider, { tools: [{ name: 'get', inputSchema }] }))).toEqual({
      type: 'object',
      properties: { id: { type: 'integer' }, slug: { type: 'string' } },
      description: expect.stringMatching(/exactly one.*id.*slug/),
    });
    expect(inputSchema).toEqual(before);
  });

  test('Gemini gets a schema whole', async () => {
    const properties = {
      note: { type: ['string', 'null'] },
      kind: { const: 'task' },
      size: { type: 'number', exclusiveMinimum: 0 },
    };
    const schema = { type: 'object', additionalProperties: false, properties };
    const { tools } = await sent('gemini', { tools: [{ name: 'get', description: 'Gets', inputSchema: schema }] });
    expect(tools[0].functionDeclarations).toEqual([{ name: 'get', description: 'Gets', parametersJsonSchema: schema }]);
    const { generationConfig } = await sent('gemini', { schema });
    expect(generationConfig).toEqual({ responseMimeType: 'application/json', responseJsonSchema: schema });
  });

  test('strict mode is asked for only where it leaves optional fields optional', async () => {
    const schema = { type: 'object', properties: { a: { type: 'integer', maximum: 2n ** 63n } } };
    expect((await sent('openai', { schema })).response_format.json_schema.strict).toBe(false);
    const { response_format } = await sent('openai', { schema: { ...schema, required: ['a'] } });
    expect(response_format.json_schema).toMatchObject({ strict: true, schema: { additionalProperties: false } });
  });

  test('a compatible server gets only patterns that a grammar can be made of', () => {
    const patterns = { a: '^[A-Z\\d]-\\d{2}\\.x$', b: 'unanchored', c: '^(?=x)\\S+$' };
    const properties = Object.fromEntries(Object.entries(patterns).map(([name, pattern]) => [name, { pattern }]));
    const { schema } = new ProviderSchemas('compatible').forOutput({ type: 'object', properties });
    expect(schema.properties).toEqual({ a: { pattern: '^[A-Z0-9]-[0-9]{2}\\.x$' }, b: {}, c: {} });
    expect(new ProviderSchemas('compatible').forTool({ type: 'object', properties }).properties).toEqual(
      schema.properties,
    );
  });

  test.each([400, 500])('a server that answers %i to schema mode is asked without it', async (status) => {
    const { model } = await setUp((body) => (body.response_format ? { status } : '{}'));
    expect(textOf((await model.ask({ messages: hello, schema: { type: 'object' } })).message)).toBe('{}');
  });
});

test('models are found by name, and a wrong name is explained', async () => {
  const { config, requests } = await startModel(['Hi']);
  const { gateway } = await embedTaskward({ models: { quick: { ...config, options: { seed: 7 } } } });
  await gateway.models.get('quick').ask({ messages: hello });
  expect(requests[0].body).toMatchObject({ model: 'scripted', seed: 7 });
  expect(() => gateway.models.get('quik')).toThrow('Did you mean "quick"?');
  expect(() => gateway.models.get()).toThrow('No default model');
});
