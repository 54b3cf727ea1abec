import { isObject, stringifyJson } from '../../../lib/json.ts';
import type { ContentBlock, ToolResult } from '../../../lib/mcp/connection.ts';
import { STATELESS } from '../../../lib/mcp/protocol.ts';

export function text(value: string): ContentBlock {
  return { type: 'text', text: value };
}

/** A block as a revision can hold it: itself, or a note that says what it was and something in its place. */
export function blocksFor(revision: string, block: ContentBlock): ContentBlock[] {
  if (block.type === 'resource_link' && revision < '2025-06-18') {
    const { type: _type, ...link } = block;
    return [text(`A link to a resource, given as text because MCP ${revision} has no links: ${stringifyJson(link)}`)];
  }
  if (block.type === 'audio' && revision < '2025-03-26') {
    return [
      text(`Audio, given as a resource because MCP ${revision} has no audio content.`),
      { type: 'resource', resource: { uri: 'taskward:audio', mimeType: block.mimeType, blob: block.data } },
    ];
  }
  return [block];
}

/** Moves the structured result into the text, unless the text holds it already. */
export function withoutStructure({ structuredContent, ...result }: ToolResult): ToolResult {
  if (structuredContent === undefined) return result;
  const json = stringifyJson(structuredContent);
  const tight = (value: unknown): string => String(value).replace(/\s/g, '');
  const wanted = tight(json);
  if (result.content.some((block) => block.type === 'text' && tight(block.text) === wanted)) return result;
  return { ...result, content: [...result.content, text(`The structured result, as text: ${json}`)] };
}

/** Structured results came with 2025-06-18, and could only be objects until 2026-07-28. */
export function resultFor(revision: string, result: ToolResult): ToolResult {
  if (revision === STATELESS) return result;
  const { structuredContent } = result;
  if (revision >= '2025-06-18')
    return structuredContent === undefined || isObject(structuredContent) ? result : withoutStructure(result);
  return withoutStructure({ ...result, content: result.content.flatMap((block) => blocksFor(revision, block)) });
}
