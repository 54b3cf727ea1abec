import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { startModel } from '../../../support/model.ts';
import { answerWith, helpDesk, startShop } from '../../../support/shop.ts';
import { ADMIN, embedTaskward } from '../../../support/taskward.ts';

const { TASKWARD_TEST_PYTHON: python, TASKWARD_TEST_LANGCHAIN_PYTHON: langchainPython } = process.env;
const PYTHONS = { 'OpenAI Agents': python, LangChain: langchainPython, 'pydantic-ai': python };
if (!python || !langchainPython)
  console.warn(
    'The Python agents’ test is skipped. Set TASKWARD_TEST_PYTHON and TASKWARD_TEST_LANGCHAIN_PYTHON, as .ci/install does.',
  );

/** Refunds the order that the user names, tries once more if no receipt comes, and replies with what it last read. */
function refundWithOneRetry({ messages }) {
  const order_id = messages.find(({ role }) => role === 'user').content;
  const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => JSON.stringify(content));
  if (results.length === 2 || results[0]?.includes('receipt')) return results.at(-1);
  return { calls: [{ id: `call_${results.length}`, name: 'shop_refund', args: { order_id, amount: 200 } }] };
}

/** One agent refunds A-0 outside any task, and another A-1 with a task token. */
async function refundThrough(framework) {
  const [shop, model] = await Promise.all([startShop(), startModel(refundWithOneRetry)]);
  shop.on.refund = ({ order_id, amount }) => sleep(7000, answerWith({ amount, receipt: `RF-${order_id}` }));
  const taskward = await embedTaskward(helpDesk(shop));
  const { token } = await taskward.open('free', { order_id: 'A-1' });
  const words = [join(import.meta.dirname, 'stock-agents.py'), framework, `${taskward.url}/mcp`, model.url];
  const { stdout } = await promisify(execFile)(PYTHONS[framework], [...words, ADMIN, token]);
  const paid = shop.received('refund').map(({ order_id }) => order_id);
  return { framework, paid: paid.sort(), replies: JSON.parse(stdout) };
}

test.skipIf(!python || !langchainPython)(
  'a refund that outlasts the timeout of a stock Python agent is paid once, and the retry gets its result',
  async () => {
    const frameworks = Object.keys(PYTHONS);
    const replies = ['RF-A-0', 'RF-A-1'].map((receipt) => expect.stringContaining(receipt));
    expect(await Promise.all(frameworks.map(refundThrough))).toEqual(
      frameworks.map((framework) => ({ framework, paid: ['A-0', 'A-1'], replies })),
    );
  },
  120_000,
);
