import type { Change } from '../../infra/store/changes.ts';
import { isUnrepeatable } from './calls.ts';
import type { JournalEvent } from './events.ts';
import { fingerprintIn } from './fingerprint.ts';
import { digestIn } from './identity.ts';
import { isProblem } from './problems.ts';
import { runRows } from './run-status.ts';
import type { State } from './state.ts';

/** The rows by which journals, approvals and unsettled calls are found, as they must be once `events` are stored. */
export function derivedRows(state: State, events: JournalEvent[]): Change[] {
  const changes: Change[] = state.hasRuns ? runRows(state, events) : [];
  let listingChanged = false;
  for (const event of events) {
    if (event.type === 'call.started') changes.push(...unsettledRow(state, event.data.resends ?? event.seq));
    else if (event.type === 'call.finished' || event.type === 'call.undelivered')
      changes.push(...unsettledRow(state, event.data.call));
    else if (event.type === 'call.delivered')
      changes.push({
        table: 'unsettled',
        put: { journal_id: state.id, seq: event.data.call, process: event.data.process, hold: null },
      });
    else if (event.type.startsWith('approval.') && 'approval_id' in event.data)
      changes.push(...approvalRow(state, event.data.approval_id));
    if (state.task && isProblem(event)) listingChanged = true;
    listingChanged ||= event.seq === 1 || !/^(call|fact|rule|model|step|node)\./.test(event.type);
  }
  return listingChanged ? [...changes, ...journalRow(state)] : changes;
}

function unsettledRow({ id: journal_id, calls }: State, seq: number): Change[] {
  const call = calls.at(journal_id, seq);
  const hold = call && isUnrepeatable(call) ? digestIn(call.start) : null;
  if (call?.status === 'running')
    return [{ table: 'unsettled', put: { journal_id, seq, process: call.start.process, hold } }];
  if (call?.status === 'unknown' && hold)
    return [{ table: 'unsettled', put: { journal_id, seq, process: null, hold } }];
  // The row of a write whose answer is on its way stays until `Receipts` removes it.
  return hold && !call?.undelivered ? [] : [{ table: 'unsettled', remove: { journal_id, seq } }];
}

function approvalRow(state: State, id: unknown): Change[] {
  const approval = state.approvals.get(String(id));
  if (!approval) return [];
  const { ask, decision, collected, openedAt } = approval;
  const status = !decision ? 'open' : collected ? 'done' : 'uncollected';
  const put = {
    id: approval.id,
    journal_id: state.id,
    status,
    hold: fingerprintIn(ask),
    created_at: openedAt,
    expires_at: ask.expires_at ?? null,
  };
  return [{ table: 'approvals', put }];
}

function journalRow({ id, origin, task, problems }: State): Change[] {
  if (!origin) return [];
  const put = {
    id,
    owner: origin.owner,
    user_id: origin.userId ?? null,
    task_type: task?.type ?? null,
    external_id: task?.opened.external_id ?? null,
    status: task ? (task.ended?.status ?? 'open') : 'closed',
    intent: task?.step.intent ?? null,
    problems,
    created_at: origin.at,
    expires_at: task && !task.ended && !task.waiting ? task.expiresAt(0) : null,
    ended_at: task ? (task.ended?.at ?? null) : origin.at,
  };
  return [{ table: 'journals', put }];
}
