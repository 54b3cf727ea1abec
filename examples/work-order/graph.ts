import { Annotation, interrupt, START, StateGraph } from '@langchain/langgraph';
import { taskOf } from 'taskward/workflow';
import { z } from 'zod';

const TRIES = 3;
const retryPolicy = { maxAttempts: TRIES, initialInterval: 200, jitter: false, logWarning: false };

const Device = z.object({
  model: z.string().regex(/\d/).describe('The make and model, exactly as the report gives them.'),
});
const Repair = z.object({ steps: z.array(z.string()).min(1) });
/** A make, up to three words, and a word with a digit in it. */
const BY_RULE = {
  model: { pattern: String.raw`(?i)\b(?:HP|Canon|Epson|Brother)(?: [a-z]+){0,3} [a-z-]*\d[\w-]*`, from: 'input' },
};

const WorkOrder = Annotation.Root({
  message: Annotation<string>,
  model: Annotation<string | null>,
  manual: Annotation<string>,
  steps: Annotation<string[]>,
  reply: Annotation<string>,
  output: Annotation<{ ticket_id: string; model: string | null; steps: string[] }>,
});

type State = typeof WorkOrder.State;

export default new StateGraph(WorkOrder)
  .addNode(
    'identify',
    async ({ message }: State, config) => {
      const task = taskOf(config);
      // The last try asks no model, so it works when the model is down too.
      const found = await task.extract(
        Device,
        task.attempt < TRIES ? { prompt: message } : { text: '', input: message, fallbacks: BY_RULE },
      );
      if (found._status !== 'partial') return found.value;
      if (task.attempt < TRIES) throw new Error('The reply names no device.');
      return { model: null };
    },
    { retryPolicy },
  )
  .addNode('ask_user', () => ({ model: interrupt('Which make and model is it?', { responseSchema: z.string() }) }))
  .addNode('fetch_manual', async ({ model }, config) => {
    const task = taskOf(config);
    await task.intent('diagnose');
    return { manual: (await task.call<{ text: string }>('desk_manual', { model })).content.text };
  })
  .addNode(
    'plan',
    async ({ message, manual }: State, config) => {
      const prompt = `List the repair steps from the manual, in the report's language.\n\nReport: ${message}\n\n${manual}`;
      const found = await taskOf(config).extract(Repair, { prompt });
      if (found._status === 'partial') throw new Error('The reply gives no steps.');
      return found.value;
    },
    { retryPolicy },
  )
  .addNode('create_ticket', async ({ message, model, steps }, config) => {
    const task = taskOf(config);
    await task.intent('file_ticket');
    const { content } = await task.call<{ ticket_id: string }>('desk_create_ticket', { model, report: message, steps });
    const reply = [`${content.ticket_id}: ${model}`, ...steps.map((step, index) => `${index + 1}. ${step}`)].join('\n');
    return { reply, output: { ...content, model, steps } };
  })
  .addEdge(START, 'identify')
  .addConditionalEdges('identify', ({ model }) => (model ? 'fetch_manual' : 'ask_user'))
  .addEdge('ask_user', 'fetch_manual')
  .addEdge('fetch_manual', 'plan')
  .addEdge('plan', 'create_ticket');
