import type { Change } from '../../infra/store/changes.ts';
import type { RunStatus } from '../../lib/contracts/runs.ts';
import { mayMoveARun, runIdOf } from './event-table.ts';
import type { JournalEvent } from './events.ts';
import { type Run, unanswered } from './runs.ts';
import type { State } from './state.ts';

/** A run that waits is queued again as soon as any one thing that it waits for has been decided. */
export function statusOf({ approvals, task }: State, run: Run): RunStatus {
  const { end, holder, wait } = run;
  if (end) return end.data.status;
  if (holder) return 'running';
  const undecided =
    wait &&
    !task?.ended &&
    wait.approvals.every((id) => !approvals.get(id)?.decision) &&
    unanswered(run).length === wait.interrupts.length;
  return undecided ? 'waiting' : 'queued';
}

/** The run that a runner should take, or has taken. */
export function dueRun(state: State): Run | undefined {
  const run = state.runs.current;
  return run && statusOf(state, run) !== 'waiting' ? run : undefined;
}

export function runRow(state: State, run: Run): Change {
  const put = {
    id: run.id,
    journal_id: state.id,
    status: statusOf(state, run),
    due: Number(dueRun(state) === run),
    process: run.holder ?? null,
    epoch: run.epoch,
    created_at: run.queued.at,
  };
  return { table: 'runs', put };
}

/** The rows of the runs whose status `events` may have changed. */
export function runRows(state: State, events: JournalEvent[]): Change[] {
  const moving = events.filter(mayMoveARun);
  if (moving.length === 0) return [];
  const runs = new Set([...moving.map((event) => state.runs.get(runIdOf(event) ?? '')), state.runs.current]);
  return [...runs].flatMap((run) => (run ? runRow(state, run) : []));
}
