import type { Change } from '../../infra/store/changes.ts';
import type { Approval } from './approvals.ts';
import { wouldWriteTwice } from './calls.ts';
import type { RowCollector } from './event-spec.ts';
import { specOf } from './event-table.ts';
import type { JournalEvent } from './events.ts';
import { fingerprintIn } from './fingerprint.ts';
import { digestIn } from './identity.ts';
import { runRows } from './run-status.ts';
import type { State } from './state.ts';

/**
 * The index rows by which journals, runs, approvals and unsettled calls are found. They are projections of `state`, to
 * which `events` have already been applied, and are stored in the same transaction as those events.
 */
export function derivedRows(state: State, events: JournalEvent[]): Change[] {
  const rows = new DerivedRows(state, state.hasRuns ? runRows(state, events) : []);
  let listingChanged = false;
  for (const event of events) {
    const spec = specOf(event.type);
    spec.deriveRows?.(rows, event);
    // The listing shows how many problems a task has had.
    if (spec.changesListing || event.seq === 1 || (state.task && spec.isProblem?.(event.data))) listingChanged = true;
  }
  if (listingChanged) rows.addListing();
  return rows.changes;
}

/** Collects the rows of one append. */
class DerivedRows implements RowCollector {
  readonly changes: Change[];
  readonly #state: State;

  constructor(state: State, changes: Change[]) {
    this.#state = state;
    this.changes = changes;
  }

  /** A call has a row while it runs. `hold` identifies a write that must not be sent again while the row is there. */
  addUnsettled(seq: number): void {
    const { id: journal_id, calls } = this.#state;
    const call = calls.at(journal_id, seq);
    const hold = call && wouldWriteTwice(call) ? digestIn(call.start) : null;
    if (call?.status === 'running') {
      this.changes.push({ table: 'unsettled', put: { journal_id, seq, process: call.start.process, hold } });
    } else if (call?.status === 'unknown' && hold) {
      this.changes.push({ table: 'unsettled', put: { journal_id, seq, process: null, hold } });
    } else if (!hold || call?.undelivered) {
      // The row of a write whose answer is on its way stays until `Receipts` removes it.
      this.changes.push({ table: 'unsettled', remove: { journal_id, seq } });
    }
  }

  /** Marks that `process` is handing over a write's answer, so that its loss shows if the process dies. */
  addDelivery(seq: number, process: string): void {
    this.changes.push({ table: 'unsettled', put: { journal_id: this.#state.id, seq, process, hold: null } });
  }

  addApproval(id: string): void {
    const approval = this.#state.approvals.get(id);
    if (!approval) return;
    const put = {
      id,
      journal_id: this.#state.id,
      status: approvalRowStatus(approval),
      hold: fingerprintIn(approval.opened),
      created_at: approval.openedAt,
      expires_at: approval.opened.expires_at ?? null,
    };
    this.changes.push({ table: 'approvals', put });
  }

  addListing(): void {
    const { id, origin, task, problems } = this.#state;
    if (!origin) return;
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
    this.changes.push({ table: 'journals', put });
  }
}

function approvalRowStatus({ decision, collected }: Approval): string {
  if (!decision) return 'open';
  return collected ? 'done' : 'uncollected';
}
