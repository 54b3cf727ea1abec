import type { ToolDefinition } from '../../../lib/mcp/connection.ts';

/** An argument's name in braces. */
export const PLACEHOLDER = /\{([^{}]+)\}/g;

/** How a value is written out, in OpenAPI's terms. */
export interface Style {
  style?: string;
  explode?: boolean;
  /** A media type. With one, the value is written as that, whatever the style. */
  contentType?: string;
}

/** An argument that travels outside the body. */
export interface Parameter extends Style {
  argument: string;
  name: string;
  in: 'path' | 'query' | 'header' | 'cookie';
}

export interface Body {
  contentType: string;
  /** The argument that is the whole body. Without one, the body is an object of the arguments left over. */
  argument?: string;
  /** Whether an empty object is sent when no argument is left over. */
  required: boolean;
  /** The member names of arguments that go by another name. */
  names?: Map<string, string>;
  /** For the members of a form. */
  fields?: Map<string, Style & { file?: boolean }>;
}

/** One tool, and how its arguments become a request. */
export interface HttpOperation {
  definition: ToolDefinition;
  method: string;
  origin: string;
  /** Encoded already, but for its `{placeholders}`. */
  path: string;
  /** Encoded already, but for its `{placeholders}`. Empty, or without the `?`. */
  query: string;
  parameters: Parameter[];
  /** Where arguments go that nothing else claims. */
  rest?: 'query' | 'body';
  body?: Body;
  accept: string;
}

/** An argument that cannot be sent as it is. The message is for the caller. */
export class ArgumentError extends Error {}

export function isSafe(method: string): boolean {
  return method === 'GET' || method === 'HEAD' || method === 'OPTIONS';
}

export function mediaKind(contentType: string): 'json' | 'form' | 'multipart' | 'text' | 'binary' {
  const [essence = ''] = contentType.toLowerCase().split(/\s*;/);
  if (/[/+]json$/.test(essence)) return 'json';
  if (essence === 'application/x-www-form-urlencoded') return 'form';
  if (essence === 'multipart/form-data') return 'multipart';
  return /^text\/|[/+-](xml|yaml|ndjson|jsonl|javascript|graphql|sql)$/.test(essence) ? 'text' : 'binary';
}

/** Joins a path to a base URL. Both keep their queries, so that a base URL can hold an API key. */
export function locate(base: string, path = ''): Pick<HttpOperation, 'origin' | 'path' | 'query'> {
  const root = new URL(base);
  const tail = new URL(root.origin + path);
  const template = (encoded: string): string =>
    encoded.replace(/(?:%7B|\{)(.+?)(?:%7D|\})/g, (_whole, name: string) => `{${decodeURIComponent(name)}}`);
  return {
    origin: root.origin,
    path: template(path ? root.pathname.replace(/\/$/, '') + tail.pathname : root.pathname),
    query: template([root.search.slice(1), tail.search.slice(1)].filter(Boolean).join('&')),
  };
}

/** The names in the `{placeholders}` of a located path and query. */
export function placeholders({ path, query }: Pick<HttpOperation, 'path' | 'query'>): string[] {
  return [...new Set(Array.from(`${path}?${query}`.matchAll(PLACEHOLDER), ([, name = '']) => name))];
}
