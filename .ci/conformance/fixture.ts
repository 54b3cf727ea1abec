import { setTimeout as sleep } from 'node:timers/promises';
import { CLIENT_CAPABILITIES_META_KEY } from '@modelcontextprotocol/server';
import { asking, form, report, ROOTS, sample, say, serve, text } from '../../test/interfaces/api/mcp/serve.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const image = { type: 'image', mimeType: 'image/png', data: PNG };
const audio = { type: 'audio', mimeType: 'audio/wav', data: Buffer.from('RIFF\0\0\0\0WAVE').toString('base64') };
const embedded = (uri) => ({ type: 'resource', resource: { uri, mimeType: 'text/plain', text: 'Embedded.' } });
const messages = (...blocks) => ({ messages: blocks.map((content) => ({ role: 'user', content })) });
const titled = ['a', 'b'].map((value) => ({ const: value, title: value.toUpperCase() }));
const confirm = form('Please confirm', { ok: { type: 'boolean' } });

const inSteps = (step) => async (_args, context) => {
  for (const done of [0, 50, 100]) await step(context, done).then(() => sleep(50));
  return say('Done.');
};
const logging = inSteps((context, done) => context.log('info', `${done}% done`));

/** The names and shapes here are those that the suite's scenarios ask for. */
export async function serveFixture(revision) {
  let changes = 0;
  const change = (list) => () => {
    fixture[list][`added_${++changes}`] = () => say('New.');
    fixture.changed(list);
    return say('Changed.');
  };

  const tools = {
    test_simple_text: () => say('This is a simple text response for testing.'),
    test_image_content: () => ({ content: [image] }),
    test_audio_content: () => ({ content: [audio] }),
    test_embedded_resource: () => ({ content: [embedded('test://embedded-resource')] }),
    test_multiple_content_types: () => ({ content: [text('Mixed:'), image, embedded('test://mixed')] }),
    test_error_handling: () => ({ ...say('This tool always fails.'), isError: true }),
    test_tool_with_progress: inSteps((context, done) => report(context, done, 100)),
    test_tool_with_logging: logging,
    test_logging_tool: logging,
    test_trigger_tool_change: change('tools'),
    test_trigger_prompt_change: change('prompts'),
    test_sampling: (args, context) => asking([{ reply: sample(args.prompt) }])(args, context),
    test_elicitation: (args, context) =>
      asking([{ user: form(args.message, { username: { type: 'string' }, email: { type: 'string' } }) }])(
        args,
        context,
      ),
    test_elicitation_sep1034_defaults: asking([
      {
        defaults: form('Review these.', {
          name: { type: 'string', default: 'John Doe' },
          age: { type: 'integer', default: 30 },
          score: { type: 'number', default: 95.5 },
          status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
          verified: { type: 'boolean', default: true },
        }),
      },
    ]),
    test_elicitation_sep1330_enums: asking([
      {
        enums: form('Choose.', {
          untitledSingle: { type: 'string', enum: ['a', 'b'] },
          titledSingle: { type: 'string', oneOf: titled },
          legacyEnum: { type: 'string', enum: ['a', 'b'], enumNames: ['A', 'B'] },
          untitledMulti: { type: 'array', items: { type: 'string', enum: ['a', 'b'] } },
          titledMulti: { type: 'array', items: { anyOf: titled } },
        }),
      },
    ]),
    test_missing_capability: asking([{ reply: sample('Hello?') }]),
    test_streaming_elicitation: asking([{ confirm }]),
    test_input_required_result_elicitation: asking([{ user_name: form('What is your name?') }]),
    test_input_required_result_sampling: asking([{ capital_question: sample('What is the capital of France?') }]),
    test_input_required_result_list_roots: asking([{ client_roots: ROOTS }]),
    test_input_required_result_request_state: asking([{ confirm }], () => say('state-ok')),
    test_input_required_result_tampered_state: asking([{ confirm }]),
    test_input_required_result_multiple_inputs: asking([
      { user_name: form('What is your name?'), greeting: sample('Greet me.'), client_roots: ROOTS },
    ]),
    test_input_required_result_multi_round: asking([
      { step1: form('What is your name?') },
      { step2: form('Which colour?', { color: { type: 'string' } }) },
    ]),
    test_input_required_result_capabilities: (args, context) => {
      const { elicitation } = context.envelope[CLIENT_CAPABILITIES_META_KEY];
      return asking([{ input: elicitation ? confirm : sample('Hello?') }])(args, context);
    },
    test_custom_header: {
      inputSchema: { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } },
      run: say,
    },
    json_schema_2020_12_tool: {
      inputSchema: {
        $schema: 'https://json-schema.org/draft/2020-12/schema',
        type: 'object',
        $defs: { address: { $anchor: 'addressDef', type: 'object', properties: { city: { type: 'string' } } } },
        properties: { address: { $ref: '#/$defs/address' }, phone: { type: 'string' }, email: { type: 'string' } },
        allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
        if: { required: ['address'] },
        then: { required: ['phone'] },
        else: { required: ['email'] },
        additionalProperties: false,
      },
      run: say,
    },
  };

  const fixture = await serve(revision, {
    tools,
    prompts: {
      test_simple_prompt: () => messages(text('A simple prompt.')),
      test_prompt_with_arguments: {
        arguments: ['arg1', 'arg2'].map((name) => ({ name, required: true })),
        run: ({ arg1, arg2 }) => messages(text(`arg1='${arg1}', arg2='${arg2}'`)),
      },
      test_prompt_with_embedded_resource: {
        arguments: [{ name: 'resourceUri', required: true }],
        run: ({ resourceUri }) => messages(embedded(resourceUri), text('Read this.')),
      },
      test_prompt_with_image: () => messages(image, text('Look at this.')),
      test_input_required_result_prompt: asking(
        [{ user_context: form('Which context?', { context: { type: 'string' } }) }],
        (given) => messages(text(given)),
      ),
    },
    resources: {
      'test://static-text': () => ({ mimeType: 'text/plain', text: 'Static text.' }),
      'test://static-binary': () => ({ mimeType: 'image/png', blob: PNG }),
      'test://watched-resource': () => ({ mimeType: 'text/plain', text: 'Watched.' }),
    },
    templates: {
      'test://template/{id}/data': ({ id }) => ({ mimeType: 'application/json', text: JSON.stringify({ id }) }),
    },
  });
  return fixture;
}
