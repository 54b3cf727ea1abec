/** Valid inputs that several targets start from. */

export const SCHEMA = {
  type: 'object',
  required: ['id', 'lines'],
  properties: {
    id: { type: 'string', pattern: '^A\\d+$', maxLength: 9, examples: ['A1'], 'x-mcp-header': 'Id' },
    amount: { type: ['number', 'null'], minimum: 0, multipleOf: 0.01, default: 1 },
    email: { type: 'string', format: 'email', description: 'Where to write.' },
    kind: { oneOf: [{ const: 'a' }, { enum: ['b', 2] }] },
    lines: { type: 'array', items: { $ref: '#/$defs/line' }, uniqueItems: true },
  },
  additionalProperties: false,
  $defs: { line: { properties: { sku: { type: 'string' }, part: { $ref: '#/$defs/line' } } } },
};
export const VALUE = { id: 'A1', amount: 2.5, email: 'ann@example.com', kind: 'b', lines: [{ sku: 'x', part: {} }] };
export const FALLBACKS = {
  id: { pattern: '\\bA\\d+', from: 'input' },
  kind: [{ cel: 'task.context.kind' }, { default: 'a' }],
};

export const RULES = [
  { name: 'large', tools: ['shop_refund'], approve_if: 'args.amount > 200', message: 'Ask first.' },
  {
    name: 'cap',
    tools: ['shop_refund'],
    facts: { order: { tool: 'shop_lookup', args: { order_id: 'args.order_id' } }, most: { value: '5000' } },
    require: 'facts.order.order_id != "" && sum(subject_writes.map(c, c.args.?amount.orValue(0))) < facts.most',
  },
];

const text = { type: 'text', text: '{"id":"A1"} 13812341234', annotations: { audience: ['user'] } };
const resource = { uri: 'note://a', mimeType: 'text/plain', text: 'Call 13812341234.' };
const capabilities = { tools: {}, prompts: {}, resources: { subscribe: true }, completions: {}, logging: {} };

/** What an MCP server answers, by method. */
export const MCP_RESULTS = {
  initialize: { protocolVersion: '2025-11-25', capabilities, serverInfo: { name: 'mock', version: '1' } },
  'server/discover': { supportedVersions: ['2026-07-28'], capabilities },
  'tools/list': {
    tools: [
      { name: 'read', title: 'Read', inputSchema: SCHEMA, outputSchema: SCHEMA, annotations: { readOnlyHint: true } },
      { name: 'write', description: 'Writes.', inputSchema: { type: 'object' }, _meta: { version: '1' }, icons: [] },
    ],
  },
  'tools/call': {
    content: [
      text,
      { type: 'image', mimeType: 'image/png', data: 'AAAA' },
      { type: 'audio', mimeType: 'audio/wav', data: 'AAAA' },
      { type: 'resource', resource },
      { type: 'resource_link', uri: 'note://a', name: 'a' },
    ],
    structuredContent: VALUE,
    isError: false,
    _meta: { a: 1 },
  },
  'prompts/list': { prompts: [{ name: 'greet', arguments: [{ name: 'who', required: true }] }] },
  'prompts/get': { description: 'Greets.', messages: [{ role: 'user', content: text }] },
  'resources/list': { resources: [{ uri: 'note://a', name: 'a' }] },
  'resources/templates/list': { resourceTemplates: [{ uriTemplate: 'note://by/{id}{?q}', name: 'by' }] },
  'resources/read': { contents: [resource, { uri: 'note://b', blob: 'AAAA' }], _meta: { a: 1 } },
  'resources/subscribe': {},
  'completion/complete': { completion: { values: ['ann'], total: 1, hasMore: false } },
};

export const request = (method, params = {}) => ({ jsonrpc: '2.0', id: 1, method, params });

/** What a client asks of that server, which the gateway knows as `mock`. */
export const MCP_REQUESTS = [
  request('tools/list'),
  request('tools/call', { name: 'mock_read', arguments: VALUE, _meta: { progressToken: 1 } }),
  request('tools/call', { name: 'mock_write', arguments: { note: 'a' } }),
  request('prompts/list'),
  request('prompts/get', { name: 'mock_greet', arguments: { who: 'ann' } }),
  request('resources/list'),
  request('resources/templates/list'),
  request('resources/read', { uri: 'note://a' }),
  request('resources/read', { uri: 'note://by/7' }),
  request('completion/complete', {
    ref: { type: 'ref/prompt', name: 'mock_greet' },
    argument: { name: 'who', value: 'a' },
    context: { arguments: {} },
  }),
];
