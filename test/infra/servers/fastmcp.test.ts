import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../support/ports.ts';
import { embedTaskward } from '../../support/taskward.ts';
import { textOf, toolNames } from './support.ts';

const python = process.env.TASKWARD_TEST_PYTHON;
const script = join(import.meta.dirname, 'fastmcp_server.py');

test('a Python FastMCP server works over stdio and HTTP', async ({ skip }) => {
  skip(!python, 'Set TASKWARD_TEST_PYTHON to a Python that has fastmcp.');
  const env = { FASTMCP_CHECK_FOR_UPDATES: 'off' };
  const port = await freePort();
  const child = spawn(python, [script, String(port)], { stdio: 'ignore', env });
  onTestFinished(() => void child.kill('SIGKILL'));
  const taskward = await embedTaskward({
    servers: { pipe: { command: python, args: [script], env }, web: { url: `http://127.0.0.1:${port}/mcp` } },
  });
  await expect.poll(() => toolNames(taskward), { timeout: 45_000 }).toEqual(['pipe_divide', 'web_divide']);
  for (const tool of ['pipe_divide', 'web_divide']) {
    expect((await taskward.call(tool, { a: 7, b: 2 })).body).toMatchObject({ content: { result: 3.5 } });
    expect((await taskward.call(tool, { a: 7, b: 'two' })).body.errors).toMatchObject([{ path: 'b' }]);
    const failed = await taskward.call(tool, { a: 7, b: 0 });
    expect([failed.body.status, textOf(failed)]).toEqual(['error', 'Cannot divide by zero.']);
  }
});
