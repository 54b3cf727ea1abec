import { Annotation, END, interrupt, START, StateGraph } from '@langchain/langgraph';

export default new StateGraph(Annotation.Root({ printer: Annotation(), reply: Annotation() }))
  .addNode('ask', () => ({ printer: interrupt('Which printer?') }))
  .addNode('file', ({ printer }) => ({ reply: `Ticket for ${printer}` }))
  .addNode('give_up', () => ({ reply: 'Call us.' }))
  .addEdge(START, 'ask')
  .addConditionalEdges('ask', ({ printer }) => (printer ? 'file' : 'give_up'), ['file', 'give_up'])
  .addEdge('file', END)
  .addEdge('give_up', END);
