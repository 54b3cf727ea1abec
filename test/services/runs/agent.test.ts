import { expect, test } from 'vitest';
import { answerWith, toolError } from '../../support/shop.ts';
import { describeProviders, lookup, refund, resultsIn, toolsIn } from './support.ts';

const text = (words) => ({ content: [{ type: 'text', text: words }] });
const track = (n = 1) => ({ name: 'shop_track', args: { tracking_number: `SF${String(n).padStart(9, '0')}CN` } });
const declare = (intent, params) => ({ name: 'task_intent', args: { intent, params } });
const lastResult = ({ messages }) => messages.at(-1).content;

describeProviders((embedAgent) => {
  test('the model sees the same tools under every intent, and refusals and errors come back as results', async () => {
    const { api, model, shop } = await embedAgent([
      { calls: [refund(5)] },
      { calls: [declare('verify', '{"tracking_number":"SF1"}')] },
      { calls: [track(), { name: 'shop_trak' }] },
      'Sorry.',
    ]);
    shop.on.track = () => toolError('The carrier is down.');
    const run = await api.chat('Late!', { task_type: 'returns', initial_context: { order_id: 'o1' } });
    expect(run.status).toBe('completed');
    const tools = ['shop_lookup', 'shop_refund', 'shop_track', 'task_intent', 'task_repeat', 'task_result'];
    expect(model.requests.map((request) => toolsIn(request).sort())).toEqual(Array(4).fill(tools));
    expect(resultsIn(model.requests[3]).map(([, result]) => result)).toEqual(
      ['not open yet', 'Is SF1 of o1 late?', 'The carrier is down.', 'shop_track'].map((part) =>
        expect.stringContaining(part),
      ),
    );
  });

  test('the tools of a server that is down are not offered', async () => {
    const servers = { shop: { command: process.execPath, args: ['-e', ''] } };
    const { api, model } = await embedAgent(['Nothing works.'], { servers });
    await api.chat('Hello.');
    expect(toolsIn(model.requests[0])).toEqual([]);
  });

  test("the prompt holds the instructions, the context and an application's intent, masked; a tool gets the real value", async () => {
    const script = [{ calls: [lookup('138****1234')] }, 'Done.'];
    const { api, model, shop } = await embedAgent(script, {
      agent: { instructions: 'Help with {{ context.order_id }}.' },
    });
    const task = await api.open('returns', { order_id: 'o7', email: 'ann.lee@example.com' });
    await task.intent('verify', { tracking_number: 'SF9' });
    await api.chat('Ring me on 13812341234.', { state_id: task.id });
    expect(model.requests[0].body.messages[0].content).toMatch(
      /^Help with o7\.[^]*a\*\*\*@example.com[^]*Is SF9 of o7 late\?/,
    );
    expect(model.requests[0].text).not.toMatch(/13812341234|ann\.lee/);
    expect(shop.received('lookup')).toEqual([{ order_id: '13812341234' }]);
  });

  test('reads run at once, and a write only after the calls before it', async () => {
    const { api, shop } = await embedAgent([{ calls: [lookup('a'), lookup('b'), refund(5), lookup('c')] }, 'Done.']);
    const release = shop.hold('lookup');
    const run = api.chat('Go.');
    await expect.poll(() => shop.received('lookup')).toHaveLength(2);
    expect(shop.received('refund')).toEqual([]);
    release();
    await run;
    expect(shop.calls.map(({ name }) => name)).toEqual(['lookup', 'lookup', 'refund', 'lookup']);
  });

  test.each([
    [{ max_steps: 3 }, 3, '3 steps'],
    [{ max_tokens: 25 }, 2, '25 tokens'],
  ])('a run stops at its budget: %o', async (agent, steps, words) => {
    const { api, model } = await embedAgent((_body, index) => ({ calls: [track(index)] }), { agent });
    const run = await api.chat('Go.');
    expect(run).toMatchObject({
      status: 'failed',
      steps,
      error: { code: 'budget_spent', message: expect.stringContaining(words) },
    });
    expect(model.requests).toHaveLength(steps);
    const [last, before] = (await api.get(`/runs/${run.run_id}/history`)).body.states;
    expect([last, before]).toMatchObject([
      { step: 2 * steps, values: before.values, next: ['model'] },
      { next: ['tools'] },
    ]);
  });

  test("a model's failure, or a reply that was cut off, fails the run with the cause", async () => {
    const { api } = await embedAgent([
      { status: 401, error: 'Bad key.' },
      { text: 'Half a', finish: 'length' },
    ]);
    expect((await api.chat('Go.')).error).toMatchObject({
      code: 'model_failed',
      message: expect.stringContaining('Bad key.'),
    });
    expect(await api.chat('Go.')).toMatchObject({ status: 'failed', reply: 'Half a', error: { code: 'model_failed' } });
  });

  test('the model is asked again when its reply gives even an optional field in two ways', async () => {
    const output = { type: 'object', properties: { late: { type: 'boolean' }, days: { type: 'integer' } } };
    const script = ['{"late": true, "days": 4}, not {"late": true, "days": 9}', '{"late": true, "days": 4}'];
    const { api, model } = await embedAgent(script, { agent: { output } });
    expect((await api.chat('Late?')).output.value).toEqual({ late: true, days: 4 });
    expect(lastResult(model.requests[1].body)).toContain('- days');
  });

  test('a run ends in a structured output, and the model is told what it lacks', async () => {
    const output = {
      type: 'object',
      required: ['late', 'days'],
      properties: { late: { type: 'boolean' }, days: { type: 'integer' } },
    };
    const { api, model } = await embedAgent(
      ['{"late": true}', 'So: {"late": true, "days": 4}', ...Array(3).fill('No idea.')],
      { agent: { output } },
    );
    expect((await api.chat('Late?')).output).toMatchObject({ _status: 'complete', value: { late: true, days: 4 } });
    expect(lastResult(model.requests[1].body)).toContain('- days');
    expect(await api.chat('Late?')).toMatchObject({
      steps: 3,
      output: { _status: 'partial', _missing_fields: ['late', 'days'] },
    });
  });

  test('a large result is cut to a preview that the model can search and page to its end', async () => {
    const whole = Array.from({ length: 300 }, (_, line) => `第${line}行 😀 ${line === 250 ? 'the Needle.' : ''}`).join(
      '\n',
    );
    const pages = [];
    const script = (body, index) => {
      if (index === 0) return { calls: [track()] };
      const [, handle, offset] = /handle "(.+?)", and offset (\d+)/.exec(lastResult(body)) ?? [];
      pages.push(lastResult(body).replace(/\n\[Characters.*$/, ''));
      const calls = [{ search: 'needle.' }, { offset: Number(offset) }].map((how) => ({
        name: 'task_result',
        args: { handle, ...how },
      }));
      return handle ? { calls: index === 1 ? calls : calls.slice(1) } : 'Read.';
    };
    const { api, model, shop } = await embedAgent(script, { agent: { result_tokens: 500 } });
    shop.on.track = () => text(whole);
    expect((await api.chat('Go.')).reply).toBe('Read.');
    expect(pages.join('')).toBe(whole);
    expect(resultsIn(model.requests[2])[1][1]).toMatch(/^At \d+: [^]*第250行 😀 the Needle/);
  });

  test('a read that is known to be large runs only when a later reply asks for it again', async () => {
    const script = [
      { calls: [lookup('a'), lookup('a')] },
      { calls: [lookup('a'), track()] },
      { calls: [track()] },
      'Done.',
    ];
    const { api, model, shop } = await embedAgent(script, { tools: { shop_lookup: { large: true } } });
    shop.on.track = () => text('x '.repeat(20_000));
    await api.chat('Go.');
    expect(resultsIn(model.requests[3]).map(([, result]) => result.startsWith('Not run yet'))).toEqual([
      true,
      true,
      false,
      false,
      true,
    ]);
    expect(shop.calls).toHaveLength(2);
  });

  test('old turns are compacted, with every call beside its result and the question kept', async () => {
    const script = (_body, index) => (index < 24 ? { calls: [track(index), lookup(`o${index}`)] } : 'Done.');
    const { api, model, shop } = await embedAgent(script, { agent: { context_tokens: 2500 } });
    shop.on.track = (args) => answerWith({ ...args, events: 'scanned '.repeat(100) });
    expect((await api.chat('The question.')).reply).toBe('Done.');
    for (const request of model.requests) {
      const { messages } = request.body;
      expect(request.text.length).toBeLessThan(2500 * 4);
      expect(resultsIn(request).map(([id]) => id)).toEqual(
        messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id)),
      );
      expect(messages.map(({ content }) => content)).toContain('The question.');
    }
    expect(model.requests.some(({ text: sent }) => sent.includes('Removed to save room'))).toBe(true);
    expect(model.requests.at(-1).text).toContain('is left out');
    expect(resultsIn(model.requests.at(-1)).at(-2)[1]).toContain('scanned');
  });
});
