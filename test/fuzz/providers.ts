/** One valid reply in each provider's format, whole and streamed. Each has reasoning, text and a call of `db_do`. */

const text = '{"id":"A1","lines":[]}';
const name = 'db_do';
const args = '{"a":1}';

function chatCompletions() {
  const tool_calls = [{ index: 0, id: 'c', type: 'function', function: { name, arguments: args } }];
  const message = { role: 'assistant', content: text, reasoning_content: 'Hm.', tool_calls };
  const usage = { prompt_tokens: 2, completion_tokens: 1, prompt_tokens_details: { cached_tokens: 1 } };
  const finish_reason = 'tool_calls';
  return {
    settings: { provider: 'openai' },
    reply: { id: 'r', created: 1, choices: [{ index: 0, message, finish_reason }], usage },
    events: [
      { created: 1, choices: [{ index: 0, delta: message }] },
      { choices: [{ index: 0, delta: {}, finish_reason }], usage },
    ],
  };
}

function responses() {
  const output = [
    { type: 'reasoning', id: 'a', encrypted_content: 'a', summary: [{ type: 'summary_text', text: 'Hm.' }] },
    { type: 'message', id: 'b', role: 'assistant', content: [{ type: 'output_text', text, annotations: [] }] },
    { type: 'function_call', id: 'c', call_id: 'c', name, arguments: args, status: 'completed' },
  ];
  const head = { id: 'r', created_at: 1, model: 'scripted', usage: { input_tokens: 2, output_tokens: 1 } };
  const items = (type) => output.map((item, output_index) => ({ type, output_index, item }));
  return {
    settings: { provider: 'openai', api: 'responses' },
    reply: { ...head, output },
    events: [
      { type: 'response.created', response: head },
      ...items('response.output_item.added'),
      { type: 'response.output_text.delta', item_id: 'b', delta: text },
      ...items('response.output_item.done'),
      { type: 'response.completed', response: head },
    ],
  };
}

function anthropic() {
  const content = [
    { type: 'thinking', thinking: 'Hm.', signature: 'a' },
    { type: 'text', text },
    { type: 'tool_use', id: 'c', name, input: {} },
  ];
  const deltas = [
    { type: 'thinking_delta', thinking: 'Hm.' },
    { type: 'text_delta', text },
    { type: 'input_json_delta', partial_json: args },
  ];
  const head = { id: 'r', type: 'message', role: 'assistant', usage: { input_tokens: 2, output_tokens: 1 } };
  return {
    settings: { provider: 'anthropic' },
    reply: { ...head, content, stop_reason: 'end_turn' },
    events: [
      { type: 'message_start', message: head },
      ...content.flatMap((content_block, index) => [
        { type: 'content_block_start', index, content_block },
        { type: 'content_block_delta', index, delta: deltas[index] },
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: head.usage },
      { type: 'message_stop' },
    ],
  };
}

function gemini() {
  const parts = [
    { text: 'Hm.', thought: true },
    { text },
    { functionCall: { name, args: { a: 1 } }, thoughtSignature: 'a' },
  ];
  const reply = {
    candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: 2, candidatesTokenCount: 1 },
  };
  return { settings: { provider: 'gemini' }, reply, events: [reply] };
}

export const PROVIDERS = {
  'Chat Completions': chatCompletions(),
  'the Responses API': responses(),
  Anthropic: anthropic(),
  Gemini: gemini(),
};
