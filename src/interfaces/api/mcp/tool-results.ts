import { withNote } from '../../../core/calls/results.ts';
import type { CallResult } from '../../../core/calls/types.ts';
import { DEGRADED, type Tool } from '../../../core/tools/tool.ts';
import { isObject, type JsonObject } from '../../../lib/json.ts';
import type { ToolResult } from '../../../lib/mcp/connection.ts';
import type { Refusal } from '../../../lib/refusal.ts';
import { compileSchema, type Validator } from '../../../lib/schema/validate.ts';
import { text, structuredContentAsText } from './content.ts';

const outputValidators = new WeakMap<JsonObject, Validator>();

function fitsOutputSchema(schema: JsonObject, value: JsonObject): boolean {
  const validate = outputValidators.get(schema) ?? compileSchema(schema);
  outputValidators.set(schema, validate);
  return validate(value).length === 0;
}

/**
 * Marks a fallback's result as degraded in both its text and its structured content, since a client may show its model
 * only one of them. Clients validate structured content against the output schema and accept its absence only in an
 * error, so a marked result that no longer fits the schema is sent as an error.
 */
function degraded({ result, cause }: CallResult, tool: Tool | undefined): ToolResult {
  const note = ['This result is degraded.', cause?.message, cause?.hint].filter(Boolean).join(' ');
  const marked = { ...result, content: [text(note), ...result.content] };
  const schema = tool?.definition.outputSchema;
  if (isObject(result.structuredContent)) {
    const structuredContent = { ...result.structuredContent, [DEGRADED]: note };
    if (!schema || fitsOutputSchema(schema, structuredContent)) return { ...marked, structuredContent };
  }
  return { ...structuredContentAsText(marked), ...(schema && { isError: true }) };
}

/** Converts a call's result into an MCP result. `tool` is called only if a fallback answered. */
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
