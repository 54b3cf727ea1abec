import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseDocument } from 'yaml';
import { startModel } from '../../support/model.ts';
import { ADMIN, embedTaskward, project, ROOT } from '../../support/taskward.ts';
import { resultsIn, toolsIn, withRuns } from './support.ts';

/** A copy of an example, on a scripted model. */
async function example(name, script) {
  const [home, model] = await Promise.all([project(), startModel(script)]);
  const dir = join(home.dir, 'examples', name);
  for (const shared of ['dist', 'node_modules', 'package.json'])
    symlinkSync(join(ROOT, shared), join(home.dir, shared));
  cpSync(join(ROOT, 'examples', name), dir, { recursive: true, filter: (path) => !path.endsWith('.taskward') });
  const file = join(dir, 'taskward.yaml');
  const config = parseDocument(readFileSync(file, 'utf8'));
  config.set('model', { ...model.config, max_retries: 0 });
  config.set('keys', { admin: { secret: ADMIN, role: 'admin' } });
  writeFileSync(file, String(config));
  return { dir, model, home: { ...home, file }, api: async () => withRuns(await embedTaskward({ ...home, file })) };
}

test('work order: the device comes from the model, from the rule, or from the user', async () => {
  const steps = ['Turn it off.', 'Pull the sheet out.'];
  let device;
  const script = ({ messages }) =>
    messages[1].content.includes('## Paper jam') ? JSON.stringify({ steps }) : device.shift();
  const { dir, api: start } = await example('work-order', script);
  const api = await start();
  const report = (message) => api.chat(message, { task_type: 'work_order' });

  device = ['Sorry?', '```json\n{"model": "HP MFP M435"}\n```'];
  expect(await report('The printer jams. It is an HP MFP M435.')).toMatchObject({
    output: { model: 'HP MFP M435', steps },
    retries: { identify: 1 },
  });
  device = ['{"model": "打印机"}', { status: 500 }];
  expect(await report('打印机卡纸，型号HP MFP M435')).toMatchObject({
    output: { model: 'HP MFP M435', steps },
    retries: { identify: 2 },
  });
  device = ['{}', '{}'];
  const unclear = await report('It jams.');
  expect(unclear.interrupts).toMatchObject([{ value: 'Which make and model is it?' }]);
  expect((await api.post(`/runs/${unclear.run_id}/resume`, { value: 'hp mfp m435' })).body.reply).toMatch(
    /^WO-[^]*2\. Pull/,
  );
  expect(readFileSync(join(dir, '.taskward/tickets.jsonl'), 'utf8').trim().split('\n')).toHaveLength(3);
});

test('weekly report: taskward run streams an agent that searches both servers and may only read the database', async () => {
  const call = (name, args) => ({ name, args });
  const { dir, home, model } = await example('weekly-report', [
    { calls: [call('files_search_files', { path: '.', pattern: 'notes*' }), call('db_search', { text: 'jug' })] },
    {
      calls: [
        call('db_query', { sql: "select sum(revenue) as total from sales where week = '2026-W52'" }),
        call('db_query', { sql: 'delete from sales' }),
      ],
    },
    {
      calls: ['notes-2026-W52.md', 'week-2026-W52.md'].map((path) =>
        call('files_write_file', { path, content: '29190' }),
      ),
    },
    'Revenue rose to 29,190.',
    '不客气。',
  ]);
  const { code, stdout, stderr } = await home.cli(['run', 'weekly_report', '--config', home.file], {
    input: 'Report on W52.\n\nThanks.\n',
  });
  expect([code, stdout]).toEqual([0, 'Revenue rose to 29,190.\n不客气。\n']);
  expect(stderr).toContain('call.refused db_query guard_refused');
  expect(toolsIn(model.requests[0])).toEqual(expect.arrayContaining(['db_search', 'files_search_files']));
  expect(resultsIn(model.requests[4]).map(([, text]) => text)).toEqual(
    ['notes-2026-W52.md', 'Milk jug', '29190', 'db_query', 'may not be changed', 'week-2026-W52.md'].map((part) =>
      expect.stringContaining(part),
    ),
  );
  expect(readFileSync(join(dir, 'reports/week-2026-W52.md'), 'utf8')).toBe('29190');
});

test('returns: the agent is held to the same intents and rules as any client', async () => {
  const [order_id, tracking_number] = ['ORD-1001', 'SF123456789CN'];
  const coupon = (amount) => ({ name: 'shop_coupon', args: { order_id, amount, reason: 'Late' } });
  const declare = (intent, params) => ({ name: 'task_intent', args: { intent, params } });
  const { api, model } = await example('returns', [
    {
      calls: [declare('verify_delivery_delay', { tracking_number }), { name: 'shop_track', args: { tracking_number } }],
    },
    { calls: [declare('compensate'), coupon(50)] },
    { calls: [coupon(20)] },
    'Here is a coupon.',
  ]);
  const initial_context = { order_id, customer_tone: 'angry', priority_level: 1 };
  const run = await (
    await api()
  ).chat('Where is it?', { task_type: 'return_processing', user_id: 'u-1042', initial_context });
  expect(run.reply).toBe('Here is a coupon.');
  expect(
    resultsIn(model.requests[3])
      .slice(-2)
      .map(([, text]) => text),
  ).toEqual([expect.stringContaining('a coupon of 20'), expect.stringContaining('SORRY-')]);
});
