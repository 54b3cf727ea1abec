// The project that the stores in this folder belong to. It must stay a config that 0.1.0 accepts.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const SECRET = 'the-secret-of-the-released-stores-0123456789';

export const refund = (task, order_id, amount, extra) => task.call('shop_refund', { order_id, amount }, extra);

const WORKFLOW = `
import { Annotation, interrupt, START, StateGraph } from '@langchain/langgraph';
import { taskOf } from 'taskward/workflow';
const State = Annotation.Root({ message: Annotation(), output: Annotation() });
async function work(state, config) {
  await taskOf(config).call('shop_refund', { order_id: 'ORD-6', amount: 60 });
  return { output: interrupt('Anything else?') };
}
export default new StateGraph(State).addNode('work', work).addEdge(START, 'work');
`;

/** Puts the workflow in a project's folder, with the packages of the checkout at `root`. */
export function addWorkflow(dir, root) {
  writeFileSync(join(dir, 'graph.mjs'), WORKFLOW);
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(join(root, 'node_modules/@langchain'), join(dir, 'node_modules/@langchain'));
  symlinkSync(root, join(dir, 'node_modules/taskward'));
}

/** An agent that asks for one large refund, and then says that it is done. */
export const agentScript = ({ messages }) =>
  messages.at(-1).role === 'tool'
    ? 'Refunded.'
    : { calls: [{ name: 'shop_refund', args: { order_id: 'ORD-5', amount: 350 } }] };

export function desk(shop, model) {
  const paid = 'subject_writes.filter(c, c.tool == "shop_refund" && c.status != "error").map(c, c.args.amount)';
  const rules = [
    { name: 'cap', tools: ['shop_refund'], require: `args.amount + sum(${paid}) <= 500` },
    { name: 'large', tools: ['shop_refund'], approve_if: 'args.amount > 300' },
  ];
  const type = { subject: 'order_id', tools: ['shop_*'], timeout: '90d', rules };
  return {
    servers: { shop: { url: shop.url } },
    model: model.config,
    rules: [{ name: 'notes', tools: ['shop_note'], approve_if: 'true' }],
    retention: '30d',
    task_types: { desk: { ...type, memory: true, agent: {} }, flow: { ...type, workflow: 'graph.mjs' } },
  };
}
