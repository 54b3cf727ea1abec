import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BOSS, HELPDESK, helpDesk, RIVAL, startShop } from '../../support/shop.ts';
import { ADMIN, describeStores, embedTaskward } from '../../support/taskward.ts';

const RUNS = Number(process.env.FUZZ_RUNS ?? 15);
const AWKWARD = [
  '',
  ' ',
  '__proto__',
  'constructor',
  'a\u0000b',
  '\ud800',
  "'; --",
  '%',
  '*',
  '{{ x',
  '字',
  'x'.repeat(300),
];
const NUMBERS = [0, -1, 1, 1.5, 1e-9, 2 ** 31, 2 ** 53, 1e300, 10n ** 30n];
const MARKER = 'only-for-ann';

const WORKFLOW = `
import { interrupt, MessagesAnnotation, StateGraph } from ${JSON.stringify(import.meta.resolve('@langchain/langgraph'))};
export default new StateGraph(MessagesAnnotation).addNode('ask', () => (interrupt('Sure?'), {})).addEdge('__start__', 'ask');`;

/** A gateway with one of everything that a route can name, all of it the help desk's. */
async function setUp(store) {
  const rules = [{ name: 'large', tools: ['shop_refund'], approve_if: 'args.amount > 200' }];
  const config = helpDesk(await startShop(), { free: { rules, workflow: './graph.mjs' } });
  config.roles.nobody = {};
  config.keys.nobody = { secret: 'nobody-secret', role: 'nobody' };
  const taskward = await embedTaskward(config, { store, files: { 'graph.mjs': WORKFLOW } });
  const desk = taskward.as(HELPDESK);
  const task = await desk.open('free', { order_id: MARKER }, { timeout_seconds: 86_400 });
  const { approval_id } = (await task.call('shop_refund', { order_id: MARKER, amount: 300 }, { tool_call_id: 'c1' }))
    .body;
  const { run_id } = (await desk.post('/api/v1/chat', { state_id: task.id, message: MARKER })).body;
  await taskward.post('/knowledge', { documents: [{ id: 'policy', title: 'Policy', text: 'Be kind.' }] });
  const ids = {
    state: task.id,
    audit: task.id,
    approvals: approval_id,
    runs: run_id,
    calls: 'c1',
    tools: 'shop_note',
    users: 'ann',
    knowledge: 'policy',
  };
  const { paths } = (await taskward.get('/openapi.json')).body;
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ method, path, id: ids[path.split('/')[1]], ...operation })),
  );
  return { taskward, desk, task, ids, operations };
}

/** Mostly what the schema asks for, with real names and awkward values among it. */
function valuesOf(schema, words) {
  const text = fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...words) }, fc.constantFrom(...AWKWARD), fc.string());
  const json = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      text,
      fc.constantFrom(...NUMBERS, true, null),
      fc.array(tie('value'), { maxLength: 2 }),
      tie('object'),
    ),
    object: fc.dictionary(text, tie('value'), { maxKeys: 3 }),
  }));
  const fitting = ({ type, properties, required = [], items, anyOf, enum: choices } = {}) => {
    if (choices) return fc.constantFrom(...choices);
    if (anyOf) return fc.oneof(...anyOf.map(fitting));
    if (properties) {
      const fields = Object.entries(properties).map(([name, field]) => [name, any(field)]);
      return fc.record(Object.fromEntries(fields), { requiredKeys: required });
    }
    if (type === 'array') return fc.array(any(items), { maxLength: 3 });
    const number = fc.constantFrom(...NUMBERS);
    return { string: text, number, integer: number, boolean: fc.boolean(), object: json.object }[type] ?? json.value;
  };
  const any = (node) => fc.oneof({ weight: 20, arbitrary: fitting(node) }, json.value);
  return any(schema);
}

const escaped = (value) => encodeURIComponent(String(typeof value === 'object' ? 'object' : value).toWellFormed());

describeStores('input generated from /openapi.json', (store) => {
  test('brings no 500 and no hang, and leaves every chain whole', async () => {
    const { taskward, ids, operations } = await setUp(store);
    const words = [...new Set(Object.values(ids)), 'free', 'returns', 'verify', 'start', 'order_id', 'type', 'object'];
    // What ends or erases things goes last, so that the rest has something to work on.
    for (const { method, path, id, parameters, requestBody } of operations.toSorted(
      (a, b) => (a.method === 'delete') - (b.method === 'delete'),
    )) {
      const inQuery = parameters.filter((parameter) => parameter.in === 'query' && parameter.name !== 'until');
      const properties = Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema]));
      const required = inQuery.filter((parameter) => parameter.required).map(({ name }) => name);
      const requests = fc.record({
        id: valuesOf({ type: 'string' }, id ? [id] : words),
        query: valuesOf({ properties, required }, words),
        body: requestBody ? valuesOf(requestBody.content['application/json'].schema, words) : fc.constant(undefined),
      });
      for (const request of fc.sample(requests, { seed: 11, numRuns: RUNS })) {
        const query = Object.entries(request.query ?? {}).map((pair) => pair.map(escaped).join('='));
        const url = `${path.replace('{id}', escaped(request.id))}?${query.join('&')}`;
        const { status, text, body } = await taskward[method](url, request.body);
        expect(
          status === 500 || body?.code === 'store_unavailable',
          `${method} ${url}: ${text}\n${taskward.output().slice(-1500)}`,
        ).toBe(false);
      }
    }
    expect((await taskward.get('/audit/verify')).body.damaged).toEqual([]);
  }, 600_000);
});

/**
 * Who gets in, besides an admin. A route that is not listed is for an admin alone. `rival` is another key of the owner's
 * role, `stranger` the token of another task, and `nobody` a key whose role grants nothing.
 */
const OPEN_TO = {
  'nobody rival stranger token owner overseer': [
    'get /tools',
    'get /runs',
    'get /approvals',
    'get /openapi.json',
    'delete /console/sessions/current',
  ],
  'nobody rival owner overseer': [
    'get /state',
    'get /overview',
    'get /me',
    'post /console/links',
    'post /console/sessions',
  ],
  'token owner overseer': [
    'get /state/{id}',
    'get /calls/{id}',
    'get /runs/{id}',
    'get /runs/{id}/events',
    'get /approvals/{id}',
    'get /audit/{id}',
  ],
  'stranger token': ['post /mcp/call'],
  'rival owner': ['post /state'],
  'token owner': ['post /intent', 'post /tool'],
  'owner overseer': ['get /runs/{id}/history', 'get /runs/{id}/graph'],
  owner: [
    'patch /state/{id}',
    'delete /state/{id}',
    'post /state/{id}/rollback',
    'get /state/{id}/memory',
    'patch /state/{id}/memory',
    'post /extract',
    'post /api/v1/chat',
    'post /runs/{id}/resume',
    'post /runs/{id}/cancel',
  ],
  overseer: ['post /approvals/{id}', 'post /calls/{id}/outcome'],
};

test('every route lets in just those whom it should, and shows the others nothing of the task', async () => {
  const { taskward, desk, task, operations } = await setUp('sqlite');
  const state_id = task.id;
  await task.call('shop_refund', { order_id: MARKER, amount: 1 }, { tool_call_id: 'sent' });
  const secrets = {
    nobody: 'nobody-secret',
    rival: RIVAL,
    stranger: (await desk.open('free', {}, { user_id: 'bob' })).token,
    token: task.token,
    owner: HELPDESK,
    overseer: BOSS,
    admin: ADMIN,
  };
  const requests = {
    'post /state': { user_id: 'cy', task_type: 'free' },
    'patch /state/{id}': { extend_seconds: 1 },
    'post /state/{id}/rollback': { to: 9999 },
    'patch /state/{id}/memory': { facts: {} },
    'post /intent': { state_id, intent: 'none' },
    'post /tool': { state_id, params: { order_id: MARKER, amount: 300 } },
    'post /mcp/call': { tool_name: 'shop_note' },
    'post /tools/{id}/accept': { version: '1' },
    'post /extract': { state_id, schema: { type: 'object' }, text: '{}' },
    'post /knowledge': { documents: [{ id: 'more', title: 'More', text: 'More.' }] },
    'post /knowledge/search': { query: 'kind' },
    'post /api/v1/chat': { state_id, message: 'Hello', wait: false },
    'post /runs/{id}/resume': { value: 1, interrupt_id: 'none' },
    'post /audit/heads': { heads: [] },
    'post /approvals/{id}': { decision: 'happened' },
    'post /calls/{id}/outcome': { state_id, outcome: 'happened' },
  };
  const queries = { '/tool': '?name=shop_refund', '/calls/{id}': `?state_id=${state_id}` };
  const letIn = {};
  for (const { method, path, id } of operations.toSorted((a, b) => (a.method === 'delete') - (b.method === 'delete'))) {
    const route = `${method} ${path}`;
    const names = [];
    for (const [name, secret] of Object.entries(secrets)) {
      const url = path.replace('{id}', path.endsWith('/outcome') ? 'sent' : id) + (queries[path] ?? '');
      const body = requests[route] ?? (method === 'get' ? undefined : {});
      const { status, text } = await taskward.as(secret)[method](url, body);
      if (![401, 403, 404].includes(status)) names.push(name);
      if (['nobody', 'rival', 'stranger'].includes(name)) expect(text, `${route} as ${name}`).not.toContain(MARKER);
    }
    letIn[route] = names.join(' ');
  }
  const expected = (route) => Object.keys(OPEN_TO).find((names) => OPEN_TO[names].includes(route));
  expect(letIn).toEqual(
    Object.fromEntries(Object.keys(letIn).map((route) => [route, `${expected(route) ?? ''} admin`.trim()])),
  );
});
