import fc from 'fast-check';
import { z } from 'zod';
import { ROUTES } from '../../src/lib/contracts/routes.ts';
import { isObject, stringifyJson } from '../../src/lib/json.ts';
import { REVISIONS, WITH_SESSIONS } from '../../src/lib/mcp/protocol.ts';
import { startModel } from '../support/model.ts';
import { BOSS, HELPDESK, helpDesk, startShop, toolError } from '../support/shop.ts';
import { ADMIN, describeStores, embedTaskward } from '../support/taskward.ts';
import { fuzz } from './fuzz.ts';
import { ACCEPT, serve, stateless, watch } from './gateway.ts';
import { linesFor } from './mcp-server.js';
import { anyText, asHeader, asText, fitting, mostly, mutated, serialized, wordsIn } from './mutate.ts';
import { FALLBACKS, MCP_REQUESTS, MCP_RESULTS, request, RULES, SCHEMA, VALUE } from './samples.ts';

const WORKFLOW = `
import { interrupt, MessagesAnnotation, StateGraph } from ${JSON.stringify(import.meta.resolve('@langchain/langgraph'))};
export default new StateGraph(MessagesAnnotation).addNode('ask', () => (interrupt('Sure?'), {})).addEdge('__start__', 'ask');`;

async function startDesk(store) {
  const shop = await startShop();
  shop.on.note = () => toolError('It may have been noted.');
  const script = Object.fromEntries(
    Object.entries(MCP_RESULTS).map(([method, result]) => [
      method,
      [[stringifyJson({ jsonrpc: '2.0', id: '$id', result })]],
    ]),
  );
  const url = await serve((text, response, { url }) =>
    response.setHeader('content-type', 'application/json').end(url === '/mcp' ? linesFor(script, text)[0] : '{}'),
  );
  const open = { tools: ['*'], resources: ['**'], prompts: ['*'] };
  const intents = {
    verify: { prompt: '{{ params.a }} {{ context.order_id }}', knowledge: {}, history: true, output: SCHEMA },
  };
  const config = helpDesk(shop, {
    free: { ...open, rules: RULES, workflow: './graph.mjs', memory: true, intents },
    returns: { agent: {} },
    model: (await startModel(() => stringifyJson(VALUE))).config,
  });
  Object.assign(config.servers, { mock: { url: `${url}/mcp` }, api: { base_url: `${url}/api`, endpoints: {} } });
  config.roles.support.tools = ['*'];
  const taskward = await embedTaskward(config, { store, files: { 'graph.mjs': WORKFLOW } });
  return { taskward, ...watch(taskward) };
}

/** Makes a task with a held call, a write of unknown outcome and a waiting run. Inputs name these as `$task` and so on. */
async function openLive(taskward) {
  const desk = taskward.as(HELPDESK);
  const order_id = crypto.randomUUID();
  const task = await desk.open('free', { order_id }, { user_id: order_id });
  const held = await task.call('shop_refund', { order_id, amount: 300 }, { tool_call_id: 'held' });
  await task.call('shop_note', {}, { tool_call_id: 'unknown' });
  await task.intent('verify');
  const run = await desk.post('/api/v1/chat', { state_id: task.id, message: 'Hello' });
  const live = {
    task: task.id,
    token: task.token,
    approval: held.body.approval_id,
    run: run.body.run_id,
    user: order_id,
  };
  if (Object.values(live).includes(undefined)) throw new Error(`The task is not ready: ${held.text} ${run.text}`);
  return (text) => text.replace(/(?:\$|%24)(task|token|approval|run|user)/g, (_whole, name) => live[name]);
}

const state_id = '$task';
const refund = { order_id: '$user', amount: 300 };
const IDS = {
  state: [state_id],
  audit: [state_id],
  approvals: ['$approval'],
  runs: ['$run'],
  calls: ['unknown', 'held'],
  tools: ['added', 'shop_track'],
  users: ['$user'],
  knowledge: ['policy'],
};
const QUERIES = {
  'POST /tool': ['shop_refund', 'shop_note', 'mock_read', 'added', 'task_repeat'].map((name) => ({ name })),
  'GET /calls/{id}': [{ state_id }],
  'GET /tools': [{ state_id }],
};
const BODIES = {
  'POST /state': [{ user_id: '$user', task_type: 'returns', initial_context: { order_id: 'A1' }, external_id: '$run' }],
  'PATCH /state/{id}': [{ context: { a: 1 }, extend_seconds: 5 }, { timeout_seconds: 60 }],
  'POST /state/{id}/rollback': [{ to: 'verify', context: { a: 2 } }, { to: 1 }],
  'PATCH /state/{id}/memory': [{ facts: { tone: 'calm', size: null } }],
  'POST /intent': [{ state_id, intent: 'verify', params: { a: 'kind' }, ask: true }],
  'POST /tool': [refund, VALUE].map((params) => ({ state_id, params, tool_call_id: 'next' })),
  'POST /mcp/call': [
    { tool_name: 'shop_refund', arguments: refund, tool_call_id: 'held' },
    { tool_name: 'mock_read', arguments: VALUE },
    { tool_name: 'added', arguments: VALUE },
  ],
  'POST /calls/{id}/outcome': [{ state_id, outcome: 'happened', reason: 'Seen.' }],
  'PUT /tools/{id}': [
    {
      server: 'api',
      method: 'POST',
      path: '/a/{id}',
      description: 'Adds.',
      input_schema: SCHEMA,
      arguments: { kind: 'query' },
    },
  ],
  'POST /tools/{id}/accept': [{ version: '1', reason: 'Fine.' }],
  'POST /extract': [
    { state_id, schema: SCHEMA, text: stringifyJson(VALUE), fallbacks: FALLBACKS, input: 'A1' },
    { schema: SCHEMA, prompt: 'Which?' },
    { state_id, text: '{"id": "A1"' },
  ],
  'POST /knowledge': [
    { documents: [{ id: 'policy', title: 'Policy', text: '# Be\nkind.', metadata: { kind: 'a', n: [1] } }] },
  ],
  'POST /knowledge/search': [{ query: 'kind', filter: { kind: ['a'], n: 1 }, state_id }],
  'POST /api/v1/chat': [
    { message: 'Hello', task_type: 'returns', user_id: '$user', initial_context: { order_id: 'A1' }, stream: true },
    { message: 'Hello', state_id, wait: false },
  ],
  'POST /runs/{id}/resume': [{ value: { sure: true } }],
  'POST /approvals/{id}': [
    { decision: 'approve', reason: 'Fine.' },
    { decision: 'reject', reason: 'No.' },
  ],
  'POST /rules/replay': [
    { state_id, rules: RULES },
    { task_types: { free: { tools: ['*'], rules: RULES } }, task_type: 'free', since: '2020-01-01T00:00:00Z' },
  ],
};
const WORDS = wordsIn([IDS, QUERIES, BODIES]);
const callers = mostly(ADMIN, fc.constantFrom(HELPDESK, '$token', '$token', BOSS), 2);

/** A part of a request: a valid one after some edits, or one that is made up from the route's contract. */
function partOf(contract, valid) {
  if (!contract) return fc.constant(undefined);
  const madeUp = fitting(z.toJSONSchema(contract, { io: 'input', unrepresentable: 'any' }), WORDS);
  return valid ? fc.oneof({ weight: 3, arbitrary: mutated(valid, WORDS) }, madeUp) : madeUp;
}

const escaped = (value) => encodeURIComponent(asText(value).toWellFormed());
const without = (name, value) => (isObject(value) ? { ...value, [name]: undefined } : value);

const LIMITED = {
  // A tool that is registered with a `url` could be called, and only the mocks may be.
  'PUT /tools/{id}': (body) => without('url', body),
  // A message that is queued behind a waiting run is answered only once a person has acted.
  'POST /api/v1/chat': (body) => (body?.state_id ? { ...body, wait: false, stream: false } : body),
};

function requestsOf({ key, method, path, query, body, headers = {} }) {
  const ids = fc.constantFrom(...(IDS[path.split('/')[1]] ?? WORDS));
  const queries = fc.oneof(fc.constantFrom(...(QUERIES[key] ?? [{}])), partOf(query, QUERIES[key]));
  const bodies = partOf(body, BODIES[key]).map((value) => LIMITED[key]?.(value) ?? value);
  const names = [...Object.keys(headers), 'traceparent'];
  return fc
    .record({
      caller: callers,
      id: fc.oneof({ weight: 6, arbitrary: ids }, anyText(WORDS)),
      // A stream that was asked to last until its run ends would rightly stay open.
      query: queries.map((value) =>
        Object.entries(without('until', value) ?? {}).filter(([, held]) => held !== undefined),
      ),
      body: body ? serialized(bodies) : bodies,
      headers: mostly({}, fc.dictionary(fc.constantFrom(...names), anyText(WORDS).map(asHeader), { maxKeys: 2 })),
    })
    .map(({ id, query, ...rest }) => {
      const search = query.map((pair) => pair.map(escaped).join('=')).join('&');
      return { method, url: `${path.replace('{id}', escaped(id))}?${search}`, ...rest };
    });
}

const OWN_REQUESTS = [
  request('initialize', {
    protocolVersion: '2025-06-18',
    capabilities: { elicitation: {}, roots: {} },
    clientInfo: {},
  }),
  request('server/discover'),
  request('ping'),
  request('logging/setLevel', { level: 'debug' }),
  request('resources/subscribe', { uri: 'note://a' }),
  request('resources/unsubscribe', { uri: 'note://a' }),
  request('subscriptions/listen', { notifications: { toolsListChanged: true, resourceSubscriptions: ['note://a'] } }),
  request('tools/call', {
    name: 'shop_lookup',
    arguments: { order_id: 'A1' },
    _meta: { tool_call_id: 'a', version: 1 },
  }),
  request('tools/call', { name: 'shop_note', requestState: 'a', inputResponses: { only: { action: 'accept' } } }),
  request('tools/call', { name: 'task_repeat', arguments: { tool_call_id: 'unknown' } }),
  request('tools/call', { name: 'task_intent', arguments: { intent: 'verify', params: { a: 1 } } }),
  { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1, reason: 'Late.' } },
  { jsonrpc: '2.0', id: 1, result: { action: 'accept' } },
];

function mcpPosts() {
  const valid = [...MCP_REQUESTS, ...OWN_REQUESTS];
  const words = [...wordsIn(valid), ...REVISIONS, state_id, 'traceparent', '=?base64?AA==?='];
  const names = ['accept', 'content-type', 'mcp-protocol-version', 'mcp-session-id', 'mcp-method', 'mcp-name'];
  const name = fc.constantFrom(...names, 'mcp-param-id', 'taskward-state', 'last-event-id', 'traceparent', 'origin');
  const withMutatedParams = (message) =>
    mutated([message.params ?? {}], words).map((params) => ({ ...message, params }));
  const mutatedMessage = (messages) =>
    fc.oneof({ weight: 3, arbitrary: fc.oneof(...messages.map(withMutatedParams)) }, mutated(messages, words));
  const inSession = (messages) =>
    fc.record({ body: serialized(messages), headers: fc.constant({ 'mcp-session-id': '$session' }) });
  const withoutSession = valid
    .map((message) => stateless(message))
    .map(({ body, headers }) =>
      fc.record({
        body: serialized(mutatedMessage([body])),
        headers: fc.constant({ ...headers, 'mcp-param-id': 'A1' }),
      }),
    );
  const one = mutatedMessage(valid);
  return fc
    .tuple(
      fc.oneof(inSession(one), inSession(fc.array(one, { maxLength: 3 })), {
        weight: 2,
        arbitrary: fc.oneof(...withoutSession),
      }),
      mostly({}, fc.dictionary(name, anyText(words).map(asHeader), { maxKeys: 2 })),
      mostly('POST', fc.constantFrom('GET', 'DELETE'), 60),
    )
    .map(([{ body, headers }, changed, method]) => ({ method, body, headers: { ...headers, ...changed } }));
}

describeStores('fuzzed requests', (store) => {
  fuzz('to every REST route bring no crash, 500 or hang', { cases: 6, percent: 12 }, async () => {
    const { taskward, checked, finish } = await startDesk(store);
    const requests = fc.oneof(...ROUTES.map((route) => ({ weight: route.body ? 4 : 1, arbitrary: requestsOf(route) })));
    const check = async (steps) => {
      const fill = await openLive(taskward);
      for (const { caller, method, url, body, headers } of steps)
        checked(await taskward.as(fill(caller)).send(method, fill(url), body && fill(body), headers));
      for (const url of ['/state/$task', '/audit/$task', '/runs/$run', '/approvals', '/tools'])
        checked(await taskward.get(fill(url)));
    };
    return { inputs: fc.array(requests, { maxLength: 60, size: 'max' }), check, finish };
  });

  fuzz('to /mcp bring no crash, 500 or hang', { cases: 6, percent: 7 }, async () => {
    const { taskward, checked, finish } = await startDesk(store);
    const check = async ({ caller, revision, inTask, steps }) => {
      const fill = await openLive(taskward);
      const common = {
        ...ACCEPT,
        authorization: `Bearer ${fill(caller)}`,
        'content-type': 'application/json',
        ...(inTask && { 'taskward-state': fill(state_id) }),
      };
      const opened = await taskward.post('/mcp', request('initialize', { protocolVersion: revision }), common);
      for (const { method, body, headers } of steps) {
        const own = fill(JSON.stringify(headers)).replace('$session', opened.headers.get('mcp-session-id'));
        const response = await fetch(`${taskward.url}/mcp`, {
          method,
          headers: { ...common, ...JSON.parse(own) },
          body: method === 'POST' ? fill(body) : undefined,
        });
        const staysOpen = response.ok && (method === 'GET' || body.includes('subscriptions/listen'));
        checked({
          status: response.status,
          text: staysOpen ? String(await response.body?.cancel()) : await response.text(),
        });
      }
    };
    const steps = fc.array(mcpPosts(), { maxLength: 50, size: 'max' });
    const revision = mostly('2025-03-26', fc.constantFrom(...WITH_SESSIONS), 1);
    return { inputs: fc.record({ caller: callers, revision, inTask: fc.boolean(), steps }), check, finish };
  });
});
