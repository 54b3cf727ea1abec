import { withNote } from '../../calls/results.ts';
import type { CallResult } from '../../calls/types.ts';
import type { Refusal } from '../../refusal.ts';
import type { ToolResult } from '../../servers/connection.ts';
import type { Tool } from '../../tools/tool.ts';
import { text, withoutStructure } from './content.ts';

/** A stand-in says what it is. Clients check a result against the output schema, so one that does not fit is an error. */
function degraded({ result, cause }: CallResult, tool: Tool | undefined): ToolResult {
  const note = text(['This result is degraded.', cause?.message, cause?.hint].filter(Boolean).join(' '));
  const marked = { ...result, content: [note, ...result.content] };
  const { structuredContent } = result;
  if (!tool?.checkOutput || (structuredContent !== undefined && tool.checkOutput(structuredContent).length === 0))
    return marked;
  return { ...withoutStructure(marked), isError: true };
}

/** How a call ended, as an MCP result. `tool` is asked for only when a fallback has answered. */
export function callResult(call: CallResult, tool: () => Tool | undefined): ToolResult {
  const { status, callId, journalId, approvalId, outcome, repeatOf } = call;
  const { content, structuredContent, isError, _meta } =
    status === 'degraded' ? degraded(call, tool()) : withNote(call);
  return {
    content,
    structuredContent,
    // A call that waits for approval has not run, and a model must not take it for done.
    isError: status === 'pending' || isError,
    _meta: {
      ..._meta,
      'taskward/tool_call_id': callId,
      'taskward/status': status,
      'taskward/audit_id': journalId,
      'taskward/approval_id': approvalId,
      'taskward/outcome': outcome,
      'taskward/repeat_of': repeatOf,
      'taskward/problem': undefined,
    },
  };
}

export function refusalResult(refusal: Refusal, callId?: string): ToolResult {
  return {
    content: [text(refusal.toText())],
    isError: true,
    _meta: {
      'taskward/tool_call_id': refusal.details.tool_call_id ?? callId,
      'taskward/status': 'refused',
      'taskward/problem': refusal.toProblem(),
    },
  };
}
