import { deepStrictEqual, ok } from 'node:assert';
import { createParser } from 'eventsource-parser';
import { z } from 'zod';
import { problem } from '../../src/lib/contracts/common.ts';
import { ROUTES } from '../../src/lib/contracts/routes.ts';
import { parseJson } from '../../src/lib/json.ts';

/** As in the router, `/audit/verify` wins over `/audit/{id}`. */
function routeOf(method, path) {
  const candidates = ROUTES.filter((route) => route.method === method);
  return (
    candidates.find((route) => route.path === path) ??
    candidates.find((route) => new RegExp(`^${route.path.replace('{id}', '[^/]+')}$`).test(path))
  );
}

function checkValue(schema, value, what) {
  const { data, error } = schema.safeParse(value);
  ok(!error, error && `${what} breaks its contract:\n${z.prettifyError(error)}`);
  // Parsing drops the fields that a schema does not name.
  try {
    deepStrictEqual(value, data);
  } catch (cause) {
    throw new Error(`${what} has fields that its contract lacks. ${cause.message}`, { cause });
  }
}

/** Throws unless an answer has a status, a content type and exactly the fields that its route's contract allows. */
export function checkAgainstContract(method, { url, status, headers }, text) {
  const route = routeOf(method, new URL(url).pathname);
  if (!route) return;
  const type = headers.get('content-type') ?? '';
  const what = `The ${status} of ${route.key}`;
  if (type.includes('problem+json')) return checkValue(problem, parseJson(text), what);
  // Any other failure is from a proxy or from Node's HTTP server.
  if (status >= 400) return;

  ok(route.statuses ? status in route.statuses : status === 200, `${what} is a status that its contract lacks.`);
  const isStream = type.includes('event-stream');
  ok(isStream ? route.events : route.response, `${what} is ${type}, which its contract lacks.`);
  if (!isStream) return checkValue(route.response, parseJson(text), what);
  const onEvent = ({ event, id, data }) =>
    event === 'error'
      ? checkValue(problem, parseJson(data), what)
      : checkValue(route.events, { event, ...(id && { id: Number(id) }), data: parseJson(data) }, what);
  createParser({ onEvent }).feed(text);
}
