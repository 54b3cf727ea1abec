import type { ApprovalKind, EventData, Verdict } from '../journal/events.ts';
import type { JsonObject } from '../json.ts';
import type { State } from '../tasks/state.ts';
import { isoTime } from '../tasks/views.ts';
import type { Approval } from './log.ts';

export interface ApprovalView {
  id: string;
  kind: ApprovalKind;
  status: 'open' | 'decided';
  /** The task, or the journal of a call outside any task. */
  state_id: string;
  task_type: string | null;
  user_id: string | null;
  tool_call_id: string;
  tool: string;
  version: string | number;
  args: JsonObject;
  reasons: EventData['approval.opened']['reasons'];
  requested_by: string;
  created_at: string;
  expires_at: string | null;
  decision?: Verdict;
  decided_by?: string;
  decided_at?: string;
  reason?: string;
}

export function approvalView(
  { id: state_id, task, origin }: State,
  { id, ask, actor, openedAt, decision }: Approval,
): ApprovalView {
  const { kind, tool_call_id, tool, version, args, reasons } = ask;
  return {
    id,
    kind,
    status: decision ? 'decided' : 'open',
    state_id,
    task_type: task?.type ?? null,
    user_id: origin?.userId ?? null,
    tool_call_id,
    tool,
    version,
    args,
    reasons,
    requested_by: actor,
    created_at: isoTime(openedAt),
    expires_at: isoTime(ask.expires_at),
    ...(decision && {
      decision: decision.verdict,
      decided_by: decision.by,
      decided_at: isoTime(decision.at),
      reason: decision.reason,
    }),
  };
}
