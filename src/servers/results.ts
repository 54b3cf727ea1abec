import { stringifyJson } from '../json.ts';
import type { ToolResult } from './connection.ts';
import { ServerFault } from './fault.ts';

/** How long a write that was given up on may still deliver its result. */
export const LATE_RESULT_MS = 120_000;

export function textResult(text: string): ToolResult {
  return { content: [{ type: 'text', text }] };
}

/** The tool ran and plainly failed, or was never started. */
export function errorResult(text: string): ToolResult {
  return { ...textResult(text), isError: true };
}

/** MCP asks for the value as text too, for clients that read nothing else. */
export function jsonResult(value: unknown, text = stringifyJson(value)): ToolResult {
  return { ...textResult(text), structuredContent: value };
}

export function noSuchTool(server: string, tool: string): ServerFault {
  return new ServerFault('server_failed', `${server} has no tool ${tool}.`, { mayHaveRun: false, transient: false });
}
