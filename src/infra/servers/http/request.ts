import type { JsonObject } from '../../../lib/json.ts';
import { headerText } from '../credentials.ts';
import { encodeBody } from './body.ts';
import { ArgumentError, type Body, type HttpOperation, type Parameter, PLACEHOLDER } from './operation.ts';
import { escapeUrl, inline, joinApart, pairs } from './styles.ts';

export interface HttpRequest {
  method: string;
  origin: string;
  /** With the query. */
  path: string;
  headers: Record<string, string>;
  body?: string | Buffer;
}

/** Headers that frame the request or that Taskward sets, which no argument may. */
export const RESERVED_HEADER =
  /^(accept(-encoding)?|authorization|connection|content-(length|type)|cookie|expect|host|idempotency-key|keep-alive|transfer-encoding|upgrade)$/i;

/** Throws an `ArgumentError` for an argument that could not stay what it is. */
export function buildRequest(operation: HttpOperation, args: JsonObject): HttpRequest {
  const { method, origin, parameters, body, rest } = operation;
  const valueOf = (argument: string): unknown => (Object.hasOwn(args, argument) ? args[argument] : undefined);
  const given = (place: Parameter['in']): Parameter[] =>
    parameters.filter((parameter) => parameter.in === place && valueOf(parameter.argument) != null);
  const join = (list: Parameter[], taken: string[], separator?: string): string =>
    joinApart(
      list.map((each) => ({ name: each.name, pairs: pairs(each.name, valueOf(each.argument), each) })),
      taken,
      separator,
    );
  const named = (place: Parameter['in']): string[] =>
    parameters.filter((parameter) => parameter.in === place).map(({ name }) => name);
  const fill = (template: string): string =>
    template.replace(PLACEHOLDER, (_whole, name: string) => {
      const parameter = given('path').find((each) => each.name === name);
      if (!parameter) throw new ArgumentError(`${name} is required, since it is part of the URL.`);
      return inline(name, valueOf(parameter.argument), parameter, escapeUrl);
    });

  const claimed = new Set([body?.argument, ...parameters.map(({ argument }) => argument)]);
  const leftOver = Object.keys(args).filter((argument) => !claimed.has(argument));
  const inQuery = [...new URLSearchParams(operation.query).keys(), ...named('query')];
  const stray = leftOver.find((name) => !rest || (rest === 'query' && inQuery.includes(name)));
  if (stray !== undefined) throw new ArgumentError(`${stray} is not an argument of this tool.`);

  const loose = rest === 'query' ? leftOver.filter((name) => args[name] !== null) : [];
  const queried = [...given('query'), ...loose.map((name) => ({ argument: name, name, in: 'query' as const }))];
  const query = [fill(operation.query), join(queried, inQuery)].filter(Boolean).join('&');
  const path = operation.path.replace(/[^/]*\{[^{}]+\}[^/]*/g, (segment) => checkSegment(segment, fill(segment)));

  const headers: Record<string, string> = { accept: operation.accept, 'user-agent': 'taskward' };
  for (const each of given('header')) {
    headers[each.name.toLowerCase()] = inline(each.name, valueOf(each.argument), each, headerText);
  }
  const cookie = join(given('cookie'), named('cookie'), '; ');
  if (cookie) headers.cookie = cookie;

  const request: HttpRequest = { method, origin, path: query ? `${path}?${query}` : path, headers };
  if (!body) return request;
  const value = body.argument === undefined ? membersOf(args, leftOver, body) : valueOf(body.argument);
  if (value !== undefined) [headers['content-type'], request.body] = encodeBody(body, value);
  return request;
}

/** Servers resolve `.` and `..` even when they are percent-encoded, and an empty segment names the whole collection. */
function checkSegment(template: string, segment: string): string {
  if (!/^\.{0,2}$/.test(segment)) return segment;
  throw new ArgumentError(`${template} cannot be "${segment}", which would name another path.`);
}

function membersOf(args: JsonObject, leftOver: string[], { names, required }: Body): JsonObject | undefined {
  if (leftOver.length === 0 && !required) return undefined;
  const renamed = new Set(names?.values());
  const posing = leftOver.find((argument) => renamed.has(argument) && !names?.has(argument));
  if (posing !== undefined) throw new ArgumentError(`${posing} is not an argument of this tool.`);
  return Object.fromEntries(leftOver.map((argument) => [names?.get(argument) ?? argument, args[argument]]));
}
