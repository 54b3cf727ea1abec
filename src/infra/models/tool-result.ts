import { asText } from '../../lib/coerce.ts';
import { isObject, stringifyJson } from '../../lib/json.ts';
import type { ContentBlock, ToolResult } from '../../lib/mcp/connection.ts';
import type { ImagePart } from './types.ts';

/** A data URL, or base64 that starts as a PNG, JPEG, GIF, WebP or PDF file does. */
const ENCODED =
  /(?:data:([\w.+/-]{1,100});base64,|(?<![\w+/])(?=iVBORw0KGgo|\/9j\/|R0lGOD|UklGR|JVBER))([\w+/]{256,}=*)/g;

/** A tool's result in the form that a model can be sent. */
export interface ModelToolResult {
  text: string;
  images: ImagePart[];
}

function binaryNote(kind: string, type: unknown, base64: unknown): string {
  const known = typeof type === 'string' ? `${type}, ` : '';
  return `[${kind} (${known}${Buffer.byteLength(asText(base64), 'base64')} bytes), not shown.]`;
}

function partOf(block: ContentBlock): string | ImagePart {
  const { type, text, mimeType, data, resource } = block;
  if (type === 'text') return asText(text);
  if (type === 'image') return { type, mimeType: asText(mimeType), data: asText(data) };
  if (type === 'audio') return binaryNote('Audio', mimeType, data);
  if (type === 'resource_link') {
    const { uri, name, description, size } = block;
    return `[A link to a resource: ${stringifyJson({ uri, name, description, mimeType, size })}]`;
  }
  if (type !== 'resource' || !isObject(resource)) return `[Content of type ${type}, not shown.]`;
  if (typeof resource.text === 'string') return `${asText(resource.uri)}:\n${resource.text}`;
  if (asText(resource.mimeType).startsWith('image/'))
    return partOf({ type: 'image', mimeType: resource.mimeType, data: resource.blob });
  return binaryNote(`The resource ${asText(resource.uri)}`, resource.mimeType, resource.blob);
}

/** Whether the structured result adds anything. Most servers send it as text too, or only wrap their text in it. */
function saysMore(structured: unknown, texts: string[]): boolean {
  const members = isObject(structured) ? Object.values(structured) : [structured];
  const wraps = members.length === 1 && texts.includes(members[0] as string);
  return structured !== undefined && !wraps && !texts.some((text) => /^\s*(\{|\[\s*[[{"\d\]-])/.test(text));
}

export function toModelToolResult({ content, structuredContent }: ToolResult): ModelToolResult {
  const parts = content.map(partOf);
  const texts = parts.filter((part) => typeof part === 'string');
  if (saysMore(structuredContent, texts)) {
    const binaries = content.flatMap(({ data, resource }) => data ?? (isObject(resource) ? resource.blob : []) ?? []);
    const without = (json: string, data: unknown): string => json.replaceAll(stringifyJson(data), '"[see above]"');
    texts.push(binaries.reduce(without, stringifyJson(structuredContent)));
  }
  return {
    text: texts.join('\n').replace(ENCODED, (_all, type, base64) => binaryNote('Binary data', type, base64)),
    images: parts.filter((part) => typeof part !== 'string'),
  };
}
