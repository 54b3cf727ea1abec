import type { LiveConfig } from '../../config/live.ts';
import { entry } from '../../config/load.ts';
import type { Caller } from '../../core/auth/caller.ts';
import type { RunGraph } from '../../lib/contracts/console.ts';
import { refuse } from '../../lib/refusal.ts';
import type { Graphs } from '../../services/runs/graphs.ts';
import type { Runs } from '../../services/runs/runs.ts';
import type { Tasks } from '../../services/tasks/tasks.ts';

const STEPS_SHOWN = 200;

interface RunGraphDeps {
  config: LiveConfig;
  tasks: Tasks;
  runs: Runs;
  graphs: Graphs;
}

/** The graph of a run's task type as it is now, and the way that the run took through it. */
export async function graphOf(
  { config, runs, graphs, tasks }: RunGraphDeps,
  caller: Caller,
  runId: string,
): Promise<RunGraph> {
  const { state_id, status } = await runs.read(caller, runId);
  const type = entry(config.current.task_types, (await tasks.read(caller, state_id)).task_type ?? '');
  if (!type?.agent && !type?.workflow) throw refuse('not_found', "This run's task type no longer has a graph.");
  const { states, next } = await runs.history(caller, runId, { limit: STEPS_SHOWN });
  const drawing = await (await graphs.of(type)).draw();
  const path = states.flatMap((state) => (state.next.length > 0 ? [state.next] : [])).reverse();
  if (!next && status !== 'queued' && path[0]?.[0] !== '__start__') path.unshift(['__start__']);
  if (status === 'completed') path.push(['__end__']);
  return { ...drawing, path, truncated: next !== undefined };
}
