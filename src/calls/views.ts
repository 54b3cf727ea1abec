import type { RefusalRecord, WriteOutcome } from '../refusal.ts';
import { isoTime } from '../tasks/views.ts';
import { noteOn } from './results.ts';
import type { CallResult } from './types.ts';

/** A call's result as REST gives it. */
export interface CallView<Content = unknown> {
  tool_call_id: string;
  status: CallResult['status'];
  /** The structured result, or else the MCP content blocks. */
  content: Content;
  timestamp: string;
  audit_id: string;
  approval_id?: string;
  /** What a fallback stands in for. */
  degraded?: RefusalRecord;
  /** For a write's `error`: whether it may have run all the same. */
  outcome?: WriteOutcome;
  /** Set when this is the answer of an earlier call, whose id it gives. */
  repeat_of?: string;
  /** Says those two in words, for a model. */
  note?: string;
}

export function callView(call: CallResult): CallView {
  const { callId, journalId, status, result, at, approvalId, cause, outcome, repeatOf } = call;
  return {
    tool_call_id: callId,
    status,
    content: result.structuredContent === undefined ? result.content : result.structuredContent,
    timestamp: isoTime(at),
    audit_id: journalId,
    approval_id: approvalId,
    degraded: cause,
    outcome,
    repeat_of: repeatOf,
    note: noteOn(call),
  };
}
