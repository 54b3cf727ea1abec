import { asText } from '../../../lib/coerce.ts';
import { stringifyMemoized } from '../../../lib/json-memo.ts';
import { isObject, stringifyJson } from '../../../lib/json.ts';
import type { ContentBlock, ToolResult } from '../../../lib/mcp/connection.ts';
import { STATELESS } from '../../../lib/mcp/protocol.ts';

export function text(value: string): ContentBlock {
  return { type: 'text', text: value };
}

/**
 * Converts a content block for a protocol revision. If the revision lacks the block's type, a substitute is returned
 * with a note that says so.
 */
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

function differOnlyInSpaces(given: string, json: string): boolean {
  return given.trimStart()[0] === json[0] && given.replace(/\s/g, '') === json.replace(/\s/g, '');
}

/** Moves the structured result into the text, unless the text holds it already. */
export function structuredContentAsText({ structuredContent, ...result }: ToolResult): ToolResult {
  if (structuredContent === undefined) return result;
  const json = stringifyMemoized(structuredContent, 0);
  const texts = result.content.flatMap((block) => (block.type === 'text' ? asText(block.text) : []));
  if (texts.includes(json) || texts.some((each) => differOnlyInSpaces(each, json))) return result;
  return { ...result, content: [...result.content, text(`The structured result, as text: ${json}`)] };
}

/** Structured results came with 2025-06-18, and could only be objects until 2026-07-28. */
export function resultFor(revision: string, result: ToolResult): ToolResult {
  if (revision === STATELESS) return result;
  const { structuredContent } = result;
  if (revision >= '2025-06-18')
    return structuredContent === undefined || isObject(structuredContent) ? result : structuredContentAsText(result);
  return structuredContentAsText({ ...result, content: result.content.flatMap((block) => blocksFor(revision, block)) });
}
