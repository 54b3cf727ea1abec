import type { RunGraph } from '../../lib/contracts/console.ts';
import type { Execution, RunOutcome } from './execution.ts';

export type Drawing = Pick<RunGraph, 'nodes' | 'edges'>;

/** What a task type runs. Given the same journal and checkpoints, it goes on from where they end. */
export interface Graph {
  execute(execution: Execution): Promise<RunOutcome>;
  draw(): Promise<Drawing>;
}
