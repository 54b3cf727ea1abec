import type { RunGraph } from '../../lib/contracts/console.ts';
import type { Execution, RunOutcome } from './execution.ts';

export type Drawing = Pick<RunGraph, 'nodes' | 'edges'>;

/** What a task type runs. It goes on from where the journal ends, and a workflow from its last checkpoint. */
export interface Graph {
  execute(execution: Execution): Promise<RunOutcome>;
  draw(): Promise<Drawing>;
}
