import type { Run } from '../../../core/state/runs.ts';
import type { State } from '../../../core/state/state.ts';
import type { HistoryRequest, RunHistory, RunSnapshot } from '../../../lib/contracts/runs.ts';
import { isoTime } from '../../../lib/time.ts';
import { callsIn, correctionKey, type ReplyEvent } from './call-results.ts';

/** Whether the model has something to go on from: a result for each of the reply's calls, or else a correction. */
function isAnswered({ runs, calls }: State, reply: ReplyEvent): boolean {
  const ids = callsIn(reply).map(({ callId }) => callId);
  if (ids.length === 0) return runs.steps.has(correctionKey(reply));
  return ids.every((id) => {
    const status = calls.withId(id)?.status;
    return runs.steps.has(id) || (status && status !== 'running' && status !== 'unknown');
  });
}

/** The agent's state after each step, newest first. That state is the `seq` of the reply that it is working on. */
export function agentHistory(state: State, run: Run, { before, limit }: HistoryRequest): RunHistory {
  const { id, askedAt, replies, end } = run;
  const states: RunSnapshot[] = [];
  const add = (at: number, values: RunSnapshot['values'], next: string[]): void => {
    const checkpoint_id = `${id}-${String(states.length).padStart(6, '0')}`;
    states.push({ checkpoint_id, at: isoTime(at), step: states.length - 1, values, next });
  };
  for (const [turn, at] of askedAt.entries()) {
    if (turn === 0) add(at, {}, ['__start__']);
    add(at, { reply: replies[turn - 1]?.seq ?? 0 }, ['model']);
    const reply = replies[turn];
    if (!reply) break;
    const values = { reply: reply.seq };
    const hasCalls = callsIn(reply).length > 0;
    if (hasCalls) add(reply.at, values, ['tools']);
    if (!end || turn < askedAt.length - 1) continue;
    // A run that is stopped between two steps, as by its budget, has no request to show that it got that far.
    if (end.data.error && isAnswered(state, reply)) add(end.at, values, ['model']);
    else if (!hasCalls) add(reply.at, values, []);
  }
  const older = states.reverse().filter(({ checkpoint_id }) => !before || checkpoint_id < before);
  return { states: older.slice(0, limit), next: older.length > limit ? older[limit - 1]?.checkpoint_id : undefined };
}
