import { KNOWLEDGE, MEMORY } from '../../config/built-ins.ts';
import type { ToolSettings } from '../../config/tools.ts';
import type { ToolDefinition, ToolResult } from '../../lib/mcp/connection.ts';
import type { ToolInput } from './schemas.ts';

/** The member of `_meta` in which a built-in tool names the untrusted sources that one of its results draws on. */
const SOURCES = 'taskward/untrusted';
const NAME_THEIR_SOURCES = [`${KNOWLEDGE}_search`, `${MEMORY}_read`];

/** As much of a tool as decides whether it is untrusted and whether its calls are held. A `Tool` is one. */
export interface ToolTrust {
  name: string;
  effect: 'read' | 'write';
  settings: ToolSettings;
  server: { config: { untrusted?: boolean } };
  /** Absent if its server has not been asked. */
  definition?: ToolDefinition;
  input?: ToolInput;
}

/** A server can say that a tool of its own is untrusted, but only the config can say that one is trusted after all. */
export function isUntrusted({ settings, server, definition }: ToolTrust): boolean {
  return (
    settings.untrusted ?? (server.config.untrusted === true || definition?.annotations?.untrustedContentHint === true)
  );
}

/** The name of a resource or a prompt as a source. */
export function relayedSource({ uri, prompt }: { uri?: string; prompt?: string }): string {
  return uri === undefined ? `prompt:${prompt}` : `resource:${uri}`;
}

export function withUntrustedSources(result: ToolResult, sources: string[]): ToolResult {
  return sources.length === 0 ? result : { ...result, _meta: { [SOURCES]: [...new Set(sources)] } };
}

/** Any server may say that a result is untrusted, but only Taskward's own choose the names of its sources. */
export function untrustedSourcesOf(result: ToolResult | undefined, tool: string): string[] {
  const sources = result?._meta?.[SOURCES];
  if (!sources) return [];
  return NAME_THEIR_SOURCES.includes(tool) && Array.isArray(sources) ? sources.map(String) : [tool];
}

/** The sources that mark a task when it is given the answer to another journal's call. */
export function untrustedSourcesShown(tool: ToolTrust | undefined, name: string, result?: ToolResult): string[] {
  return [...(tool && isUntrusted(tool) ? [name] : []), ...untrustedSourcesOf(result, name)];
}
