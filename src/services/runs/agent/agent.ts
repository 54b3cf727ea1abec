import type { MemoryAccount } from '../../../lib/memory-account.ts';
import type { Execution, RunOutcome } from '../execution.ts';
import type { Drawing, Graph } from '../graph.ts';
import { callsIn } from './call-results.ts';
import { Conversation, type ConversationDeps } from './conversation.ts';
import { TranscriptCache } from './transcripts.ts';

const DRAWING: Drawing = {
  nodes: ['__start__', 'model', 'tools', '__end__'],
  edges: [
    { from: '__start__', to: 'model', conditional: false },
    { from: 'tools', to: 'model', conditional: false },
    ...['tools', 'model', '__end__'].map((to) => ({ from: 'model', to, conditional: true })),
  ],
};

/** Goes on from where the journal ends. A call that has already been made is answered from there. */
async function converse(conversation: Conversation): Promise<RunOutcome> {
  const { askedAt, replies } = conversation.execution.run;
  let reply = replies[askedAt.length - 1] ?? (await conversation.ask());
  for (; ; reply = await conversation.ask()) {
    if (callsIn(reply).length > 0) {
      const approvals = await conversation.runCalls(reply);
      if (approvals.length > 0) return { status: 'waiting', approvals, interrupts: [] };
    } else if (!(await conversation.requestCorrection(reply))) return conversation.outcomeOf(reply);
  }
}

export interface AgentDeps extends ConversationDeps {
  account: MemoryAccount;
}

/** The built-in agent. All its state is in the journal, so it needs no checkpoints. */
export class Agent implements Graph {
  readonly #deps: AgentDeps;
  readonly #transcripts: TranscriptCache;

  constructor(deps: AgentDeps) {
    this.#deps = deps;
    this.#transcripts = new TranscriptCache(deps.account);
  }

  draw(): Promise<Drawing> {
    return Promise.resolve(DRAWING);
  }

  async execute(execution: Execution): Promise<RunOutcome> {
    const conversation = new Conversation(this.#deps, execution, this.#transcripts.take(execution.state));
    const outcome = await converse(conversation);
    this.#transcripts.put(execution.state, conversation.transcript.pause());
    return outcome;
  }
}
