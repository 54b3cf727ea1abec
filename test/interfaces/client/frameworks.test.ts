import { AIMessage } from '@langchain/core/messages';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { generateText, stepCountIs } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { describe, expect, test } from 'vitest';
import { aiSdkTools } from '../../../src/interfaces/client/ai-sdk.ts';
import { TaskwardClient } from '../../../src/interfaces/client/index.ts';
import { langChainTools } from '../../../src/interfaces/client/langchain.ts';
import { helpDesk, startShop } from '../../support/shop.ts';
import { ADMIN, embedTaskward } from '../../support/taskward.ts';

/** Each runs one call as a model would make it, and gives what that model would be told. */
const FRAMEWORKS = {
  async LangChain(task, name, args, id) {
    const messages = [new AIMessage({ content: '', tool_calls: [{ id, name, args }] })];
    const [{ status, content }] = (await new ToolNode(await langChainTools(task)).invoke({ messages })).messages;
    return { failed: status === 'error', told: content };
  },
  async 'the AI SDK'(task, toolName, args, toolCallId) {
    const content = [{ type: 'tool-call', toolCallId, toolName, input: JSON.stringify(args) }];
    const usage = { inputTokens: {}, outputTokens: {} };
    const replies = [content, []].map((each) => ({ content: each, finishReason: { unified: 'tool-calls' }, usage }));
    const model = new MockLanguageModelV3({ doGenerate: async () => replies.shift() });
    await generateText({ model, prompt: 'Help.', tools: await aiSdkTools(task), stopWhen: stepCountIs(2) });
    const { output } = model.doGenerateCalls[1].prompt.at(-1).content[0];
    return { failed: output.type === 'error-text', told: output.value };
  },
};

describe.each(Object.entries(FRAMEWORKS))("a task's tools in %s", (_name, run) => {
  async function setUp(type, note = { repeat: false }) {
    const shop = await startShop();
    const tools = { shop_note: note, shop_lookup: { fallback: { value: { order_id: 'unknown' } } } };
    const taskward = await embedTaskward(helpDesk(shop, { tools }));
    const { id } = await taskward.open(type, { order_id: 'A1' });
    const task = new TaskwardClient({ url: taskward.url, key: ADMIN }).task(id);
    return { shop, call: (name, args, callId = 'call_0') => run(task, name, args, callId) };
  }

  test('tell the model that a structured result comes from a fallback', async () => {
    const { shop, call } = await setUp('free');
    shop.failWith = () => 503;
    const { failed, told } = await call('shop_lookup', { order_id: 'A1' });
    expect([failed, told]).toEqual([false, expect.stringMatching(/degraded.*stand-in.*"unknown"/s)]);
  });

  test('tell the model of a refusal, and let it declare the intent that it needs', async () => {
    const { call } = await setUp('returns');
    const parcel = { tracking_number: 'SF123456789CN' };
    expect(await call('shop_track', parcel)).toEqual({ failed: true, told: expect.stringContaining('verify') });
    expect((await call('task_intent', { intent: 'verify', params: parcel })).told).toContain('late?');
    expect(await call('shop_track', parcel)).toEqual({ failed: false, told: JSON.stringify(parcel) });
  });

  test('send a write once when its step is run again, and each time when a provider only reuses its ids', async () => {
    const { shop, call } = await setUp('free');
    for (const id of ['call_9f8Jq2LmX4vB7nC1dZ5kR0aT', 'call_9f8Jq2LmX4vB7nC1dZ5kR0aT'])
      await call('shop_note', { n: 1 }, id);
    for (const id of ['call_0', 'call_0']) await call('shop_note', { n: 2 }, id);
    expect(shop.received('note')).toEqual([{ n: 1 }, { n: 2 }, { n: 2 }]);
  });

  test('do not send a write again under a new id, until the model asks for that with task_repeat', async () => {
    const { shop, call } = await setUp('free', {});
    await call('shop_note', { n: 1 }, 'call_9f8Jq2LmX4vB7nC1dZ5kR0aT');
    const { failed, told } = await call('shop_note', { n: 1 }, 'call_0aT9f8Jq2LmX4vB7nC1dZ5kR');
    expect([failed, told, shop.calls.length]).toEqual([true, expect.stringContaining('{"n":1}'), 1]);
    const [, tool_call_id] = /tool_call_id "(.+?)"/.exec(told);
    for (const id of ['call_Z5kR0aT9f8Jq2LmX4vB7nC1d', 'call_nC1dZ5kR0aT9f8Jq2LmX4vB7'])
      expect((await call('task_repeat', { tool_call_id }, id)).failed).toBe(false);
    expect(shop.received('note')).toEqual([{ n: 1 }, { n: 1 }]);
  });

  test('give an image as an image', async () => {
    const { shop, call } = await setUp('free');
    shop.on.note = () => ({
      content: [
        { type: 'text', text: 'chart' },
        { type: 'image', mimeType: 'image/png', data: 'AAAA' },
      ],
    });
    expect((await call('shop_note', {})).told).toMatchObject([
      { text: 'chart' },
      { type: expect.stringMatching(/^image/), data: 'AAAA' },
    ]);
  });
});
