// A workflow that needs no model: it refunds what is left on an order whose parcel is very late.
import { Annotation, END, START, StateGraph } from '@langchain/langgraph';
import { taskOf } from 'taskward/workflow';

interface Order {
  total: number;
  refunded: number;
  tracking_number: string;
}

const REFUND_FROM_DAYS = 8;

const Refund = Annotation.Root({
  order_id: Annotation<string>,
  owed: Annotation<number>,
  days_late: Annotation<number>,
  reply: Annotation<string>,
});

export default new StateGraph(Refund)
  .addNode('check', async ({ order_id }, config) => {
    const task = taskOf(config);
    const { total, refunded, tracking_number } = (await task.call<Order>('shop_lookup', { order_id })).content;
    await task.intent('verify_delivery_delay', { tracking_number });
    const { days_late } = (await task.call<{ days_late: number }>('shop_track', { tracking_number })).content;
    return { days_late, owed: days_late >= REFUND_FROM_DAYS ? total - refunded : 0 };
  })
  .addNode('refund', async ({ order_id, owed, days_late }, config) => {
    const task = taskOf(config);
    await task.intent('compensate');
    try {
      // Over 200, the run waits here for a supervisor. The node then runs again, and the refund still goes out once.
      await task.call('shop_refund', { order_id, amount: owed, reason: `Parcel ${days_late} days late` });
      return { reply: `We are sorry. ${owed} is on its way back to you.` };
    } catch (error) {
      if ((error as { code?: string }).code !== 'approval_rejected') throw error;
      return { reply: 'A supervisor has declined the refund, and will write to you.' };
    }
  })
  .addNode('decline', () => ({ reply: 'No refund is due on this order.' }))
  .addEdge(START, 'check')
  .addConditionalEdges('check', ({ owed }) => (owed > 0 ? 'refund' : 'decline'))
  .addEdge('refund', END)
  .addEdge('decline', END);
