import type { RefusalRecord } from '../refusal.ts';
import { isoTime } from '../tasks/views.ts';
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
}

export function callView({ callId, journalId, status, result, at, approvalId, cause }: CallResult): CallView {
  return {
    tool_call_id: callId,
    status,
    content: result.structuredContent === undefined ? result.content : result.structuredContent,
    timestamp: isoTime(at),
    audit_id: journalId,
    approval_id: approvalId,
    degraded: cause,
  };
}
