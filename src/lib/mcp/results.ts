import { parseResult, stringifyJson } from '../json.ts';
import type { ToolResult } from './connection.ts';

/** How long the result of a write is still accepted after the wait for it has been given up. */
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

/** The structured result, or else the text, parsed if it is JSON within the limit on values. */
export function valueOf({ structuredContent, content }: ToolResult): unknown {
  if (structuredContent !== undefined) return structuredContent;
  const text = content.flatMap((block) => (typeof block.text === 'string' ? block.text : [])).join('\n');
  try {
    return parseResult(text);
  } catch {
    return text;
  }
}
