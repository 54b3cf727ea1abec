// An agent's loop as a workflow that keeps every message in its graph's state.
import { AIMessage, ToolMessage } from '@langchain/core/messages';
import { END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { taskOf } from '../../src/services/runs/workflow/task-helpers.ts';
import { argumentsFor } from './turns.ts';

export default new StateGraph(MessagesAnnotation)
  .addNode('model', async ({ messages }, config) => {
    const task = taskOf(config);
    const turn = (messages.length - 1) / 2;
    await task.ask(`0 turns. What follows ${messages.at(-1)?.text}?`);
    const tool_calls = [{ id: `call_${turn}`, name: 'echo_echo', args: argumentsFor(turn) }];
    const hasMoreTurns = turn < parseInt(task.message);
    return { messages: [new AIMessage(hasMoreTurns ? { content: '', tool_calls } : `Done after ${turn}.`)] };
  })
  .addNode('tools', async ({ messages }, config) => {
    const { id = '', name = '', args } = (messages.at(-1) as AIMessage).tool_calls?.[0] ?? {};
    return { messages: [new ToolMessage((await taskOf(config).call(name, args)).text, id)] };
  })
  .addEdge(START, 'model')
  .addConditionalEdges('model', ({ messages }) => (messages.at(-1)?.text ? END : 'tools'))
  .addEdge('tools', 'model');
