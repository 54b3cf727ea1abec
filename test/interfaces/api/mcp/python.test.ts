import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ADMIN } from '../../../support/taskward.ts';
import { asking, form, report, STATELESS, text } from './serve.ts';
import { REVISIONS, startBehindGateway } from './support.ts';

const python = process.env.TASKWARD_TEST_PYTHON;
if (!python) console.warn('The Python client’s test is skipped. Set TASKWARD_TEST_PYTHON to a Python that has `mcp`.');

test.skipIf(!python)('the Python client works in both revisions', async () => {
  const schema = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };
  const run = (args, context) => report(context, 1).then(() => ({ content: [], structuredContent: args }));
  const { taskward } = await startBehindGateway(STATELESS, {
    tools: { count: { inputSchema: schema, outputSchema: schema, run }, ask: asking([{ who: form('Who?') }]) },
    prompts: { tone: () => ({ messages: [{ role: 'user', content: text('Be kind.') }] }) },
    resources: { 'note://a': () => ({ text: 'Note A' }) },
  });
  const script = join(import.meta.dirname, 'client.py');
  const { stdout } = await promisify(execFile)(python, [script, `${taskward.url}/mcp`, ADMIN]);
  expect(JSON.parse(stdout)).toEqual(
    REVISIONS.map((revision) => ({
      revision,
      tools: ['up_ask', 'up_count'],
      counted: { n: 3 },
      steps: [1],
      refused: true,
      asked: { who: { action: 'accept', content: { name: 'Ann' } } },
      resource: 'Note A',
      prompt: 'Be kind.',
    })),
  );
});
