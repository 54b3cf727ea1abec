import type { Run } from '../../../core/state/runs.ts';
import { toolCallsOf } from '../../../infra/models/types.ts';
import type { HistoryRequest, RunHistory, RunSnapshot } from '../../../lib/contracts/runs.ts';
import { isoTime } from '../../../lib/time.ts';

/** The agent's state after each step, newest first. That state is the `seq` of the reply that it is working on. */
export function agentHistory({ id, askedAt, replies, end }: Run, { before, limit }: HistoryRequest): RunHistory {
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
    if (toolCallsOf(reply.data.message).length > 0) add(reply.at, { reply: reply.seq }, ['tools']);
    else if (end && turn === askedAt.length - 1) add(reply.at, { reply: reply.seq }, []);
  }
  const older = states.reverse().filter(({ checkpoint_id }) => !before || checkpoint_id < before);
  return { states: older.slice(0, limit), next: older.length > limit ? older[limit - 1]?.checkpoint_id : undefined };
}
