import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson, stringifyJson } from '../../../src/lib/json.ts';
import { describeStores, embedTaskward } from '../../support/taskward.ts';

const config = { task_types: { chat: {} } };
const withContext = (json) => `{"user_id":"ann","task_type":"chat","initial_context":${json}}`;

test('a body that is broken, too deep, too large or not JSON is refused with its cause', async () => {
  const taskward = await embedTaskward(config);
  const problem = async (body, headers) => (await taskward.post('/state', body, headers)).body;
  expect(await problem('{"user_id":')).toMatchObject({
    status: 400,
    detail: expect.stringContaining('not valid JSON'),
  });
  expect(await problem(withContext('{"n":1e999}'))).toMatchObject({
    status: 400,
    detail: expect.stringContaining('out of range'),
  });
  for (const leaf of ['1', '12345678901234567890']) {
    expect(await problem(`${'['.repeat(100_000)}${leaf}${']'.repeat(100_000)}`)).toMatchObject({
      status: 400,
      detail: expect.stringContaining('128 levels'),
    });
  }
  expect(await problem('[]')).toMatchObject({ status: 400, code: 'invalid_request' });
  expect(await problem('a=1', { 'content-type': 'application/x-www-form-urlencoded' })).toMatchObject({ status: 415 });
  expect((await taskward.get('/state/%00')).status).toBe(400);
  expect((await taskward.get('/state/%zz')).status).toBe(400);
  expect((await taskward.post('/state', `\uFEFF${withContext('{}')}`)).status).toBe(201);
});

describeStores('values', (store) => {
  test('come back from the store exactly as they were sent', async () => {
    const context = String.raw`{"id":9007199254740993,"nul":"a\u0000b","half":"\ud800","quote":"'\"\\","__proto__":{"admin":true},"字":"😀"}`;
    const first = await embedTaskward(config, { store });
    const { state_id } = (await first.post('/state', withContext(context))).body;
    await first.close();
    const second = await embedTaskward(first.project);
    expect((await second.get(`/state/${state_id}`)).text).toContain(context);
  });
});

test('any JSON value survives beside an integer of any size', () => {
  const unsafe = fc.bigInt({ min: 2n ** 53n, max: 10n ** 40n }).chain((n) => fc.constantFrom(n, -n));
  const safe = fc.jsonValue().filter((value) => !/\d{16}/.test(JSON.stringify(value).replace(/\.\d+/g, '')));
  fc.assert(
    fc.property(safe, unsafe, (value, big) => {
      const text = `[${JSON.stringify(value)},${big}]`;
      expect(parseJson(text)).toEqual([JSON.parse(JSON.stringify(value)), big]);
      expect(stringifyJson(parseJson(text))).toBe(text);
    }),
    { seed: 7, numRuns: 500 },
  );
});
