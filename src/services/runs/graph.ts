import type { Graph as Drawing } from '@langchain/core/runnables/graph';
import type { Execution, RunOutcome } from './execution.ts';

/** What a task type runs. Given the same journal and checkpoints, it goes on from where they end. */
export interface Graph {
  execute(execution: Execution): Promise<RunOutcome>;
  draw(): Promise<Drawing>;
}
