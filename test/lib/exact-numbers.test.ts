import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import Big from 'big.js';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { TaskwardClient } from '../../src/interfaces/client/index.ts';
import { langChainTools } from '../../src/interfaces/client/langchain.ts';
import { parseInput, checkExact } from '../../src/lib/exact-numbers.ts';
import { parseJson, stringifyJson } from '../../src/lib/json.ts';
import { extract } from '../../src/lib/output/index.ts';
import { json, startApi } from '../infra/servers/apis/support.ts';
import { SESSIONS } from '../interfaces/api/mcp/serve.ts';
import { connectByHand, messagesOf } from '../interfaces/api/mcp/support.ts';
import { embedWorkflow, withRuns } from '../services/runs/support.ts';
import { startModel } from '../support/model.ts';
import { ADMIN, BIN, embedTaskward } from '../support/taskward.ts';

const INEXACT = ['12345678901234567.89', '0.1234567890123456789', '9007199254740993.0', '1e400', '-1E-400', '3e-324'];
/** Each as it is written, and as the tool gets it. */
const EXACT = [
  ['1.10', '1.1'],
  ['1.0', '1'],
  ['-0', '0'],
  ['0.0e-999', '0'],
  ['0.30000000000000004', '0.30000000000000004'],
  ['1.500000000000000000000', '1.5'],
  ['5e-324', '5e-324'],
  ['1.7976931348623157E308', '1.7976931348623157e+308'],
  ['12345678901234567890', '12345678901234567890'],
];
const argsWith = (number) => `{"lines":[{"amount":${number}}]}`;

/** An HTTP API that keeps the text of what it is sent, behind a gateway. */
async function setUp({ answer, ...config } = {}) {
  const api = await startApi((_request, response) => json(response, answer?.() ?? {}));
  const body = { content: { 'application/json': { schema: { type: 'object', properties: { lines: {} } } } } };
  const paths = { '/pay': { post: { operationId: 'pay', requestBody: body, responses: {} } } };
  const files = { 'api.json': JSON.stringify({ openapi: '3.1.0', servers: [{ url: api.url }], paths }) };
  const task_types = { free: { tools: ['api_*'], ...(config.model && { agent: {} }) } };
  const servers = { api: { openapi: 'api.json' } };
  const taskward = await embedTaskward({ servers, task_types, ...config }, { files });
  return { taskward, sent: () => api.requests.map((request) => request.body) };
}

const rpc = (id, args) =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"api_pay","arguments":${args}}}`;

/** Each gives a function that makes one call with arguments as text, and gives the text of the answer. */
const WAYS = {
  REST: (taskward) => async (args) =>
    (await taskward.post('/mcp/call', `{"tool_name":"api_pay","arguments":${args}}`)).text,
  async 'MCP over HTTP'(taskward) {
    const { post } = await connectByHand(taskward, SESSIONS);
    return async (args) => JSON.stringify((await messagesOf(post(rpc(7, args)))).find(({ id }) => id === 7).result);
  },
  'MCP over stdio'({ url, project }) {
    const env = { ...project.env, TASKWARD_KEY: ADMIN };
    const child = spawn(process.execPath, [BIN, 'stdio', '--url', url], { cwd: project.dir, env });
    onTestFinished(() => void child.kill());
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return async (args) => (child.stdin.write(`${rpc(7, args)}\n`), (await lines.next()).value);
  },
};

describe.each(Object.entries(WAYS))('over %s', (_name, connect) => {
  test('a number reaches the tool exactly, or its field is named', async () => {
    const { taskward, sent } = await setUp({ tools: { api_pay: { idempotent: true, repeat: false } } });
    const call = await connect(taskward);
    for (const number of INEXACT) expect(await call(argsWith(number))).toContain('lines.0.amount');
    expect(sent()).toEqual([]);
    for (const [number] of EXACT) await call(argsWith(number));
    expect(sent()).toEqual(EXACT.map(([, number]) => argsWith(number)));
  });
});

test('in a batch, only the call with such a number is refused', async () => {
  const { taskward, sent } = await setUp();
  const { post } = await connectByHand(taskward, '2025-03-26');
  const answers = (await messagesOf(post(`[${rpc(1, argsWith('1e400'))},${rpc(2, argsWith(2))}]`))).flat();
  expect(answers.map(({ id, result }) => [id, !!result.isError]).sort()).toEqual([
    [1, true],
    [2, false],
  ]);
  expect(sent()).toEqual([argsWith(2)]);
});

test('the command line refuses a number that it would round', async () => {
  const { taskward, sent } = await setUp();
  const run = (word) =>
    taskward.project.cli(['call', 'api_pay', word, '--url', taskward.url], { env: { TASKWARD_KEY: ADMIN } });
  expect((await run(`lines:=${INEXACT[0]}`)).stderr).toMatch(/lines.*would be rounded/);
  expect((await run(argsWith(INEXACT[1]))).stderr).toMatch(/lines\.0\.amount.*would be rounded/);
  await run('lines:=0.30000000000000004');
  expect(sent()).toEqual(['{"lines":0.30000000000000004}']);
});

test.each(['openai', 'anthropic', 'gemini'])("a model's number from %s is not rounded", async (provider) => {
  const turn = (args) =>
    ({
      openai: { calls: [{ name: 'api_pay', args }] },
      anthropic: {
        body: `{"type":"message","content":[{"type":"tool_use","id":"t","name":"api_pay","input":${args}}],"stop_reason":"tool_use","usage":{"input_tokens":1,"output_tokens":1}}`,
      },
      gemini: {
        body: `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"api_pay","args":${args}}}]},"finishReason":"STOP"}]}`,
      },
    })[provider];
  const model = await startModel([...INEXACT, '0.30000000000000004'].map((number) => turn(argsWith(number))));
  const { taskward, sent } = await setUp({ model: { ...model.config, provider } });
  await withRuns(taskward).chat('Pay.');
  expect(model.requests.at(-1).text.match(/The number in lines\.0\.amount/g)).toHaveLength(INEXACT.length);
  expect(sent()).toEqual([argsWith('0.30000000000000004')]);
});

test('a program and a framework are refused a number that JSON would change, or that may have lost digits', async () => {
  const { taskward, sent } = await setUp();
  const client = new TaskwardClient({ url: taskward.url, key: ADMIN });
  const task = client.task((await taskward.open('free')).id);
  for (const lines of [NaN, -Infinity, Number(INEXACT[0])])
    for (const caller of [client, task])
      await expect(caller.call('api_pay', { lines })).rejects.toMatchObject({
        details: { errors: [{ path: 'lines' }] },
      });
  const [pay] = await langChainTools(task);
  expect(await pay.invoke(JSON.parse('{"lines":1000000000000000001}'))).toContain('lines');
  await pay.invoke({ lines: 6.02e23 });
  await task.call('api_pay', { lines: [1e18, 0.1 + 0.2] });
  expect(sent()).toEqual(['{"lines":6.02e+23}', '{"lines":[1000000000000000000,0.30000000000000004]}']);
});

test('a workflow cannot send NaN as null', async () => {
  const source = `export default only(async (_state, config) => void (await taskOf(config).call('shop_note', { amount: 0 / 0 })));`;
  const { api, shop } = await embedWorkflow(source);
  expect((await api.chat('Go.')).error.message).toContain('amount');
  expect(shop.calls).toEqual([]);
});

test('no number in a result fails its call, or the reading of it from the journal', async () => {
  const answer = () => `{"all":[${INEXACT.join()},1e99999]}`;
  const { taskward } = await setUp({ answer });
  const task = await taskward.open('free');
  const all = [12345678901234568, 0.12345678901234568, 9007199254740992, 10n ** 400n, 0, 5e-324, '1e99999'];
  const { body } = await task.call('api_pay');
  expect([body.status, stringifyJson(body.content)]).toEqual(['success', stringifyJson({ all })]);
  expect((await taskward.get(`/audit/${task.id}`)).body.verified).toBe(true);
});

test('a field of a reply whose number would be rounded is missing', () => {
  const schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
  for (const number of INEXACT) expect(extract(`{"n": ${number}}`, schema)._missing_fields).toEqual(['n']);
  for (const [number] of EXACT) expect(extract(`{"n": ${number}}`, schema)._status).toBe('complete');
});

test('any number is refused exactly when passing it on would change its value', () => {
  const numbers = fc.oneof(
    fc.stringMatching(/^-?(0|[1-9]\d{0,19})(\.\d{1,20})?([eE][-+]?[0-3]?\d{1,2})?$/),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  );
  const check = (number) => {
    const value = parseInput(`[${number}]`);
    const isKept = Number.isFinite(Number(number)) && new Big(String(parseJson(number))).eq(number);
    expect(checkExact(value, 'invalid_arguments') === undefined).toBe(isKept);
    if (isKept) expect(new Big(stringifyJson(value[0])).eq(number)).toBe(true);
  };
  fc.assert(fc.property(numbers, check), { seed: 3, numRuns: 5000 });
});
