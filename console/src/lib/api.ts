import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query';
import { isObject, parseJson, stringifyJson } from '../../../src/json.ts';
import { Refusal } from '../../../src/refusal.ts';
import { kept } from './kept.ts';
import { type Params, queryOf } from './router.ts';
import { t } from './text.ts';

export const LIVE_MS = 2000;

interface Options {
  method?: string;
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  credential?: string | null;
}

/** A path in which every value is one segment. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Gives a good response, and throws a problem as the `Refusal` that it came from. */
export async function send(to: string, options: Options = {}): Promise<Response> {
  const { body, credential = kept('credential'), method = body === undefined ? 'GET' : 'POST', signal } = options;
  const headers = {
    ...(credential && { authorization: `Bearer ${credential}` }),
    ...(body !== undefined && { 'content-type': 'application/json' }),
    ...options.headers,
  };
  const sent = fetch(`.${to}`, { method, headers, signal, body: body === undefined ? body : stringifyJson(body) });
  const response = await sent.catch((cause: unknown) => {
    throw new Error(t('Taskward cannot be reached.'), { cause });
  });
  if (response.ok) return response;
  const problem = response.headers.get('content-type')?.includes('json') && parseJson(await response.text());
  if (isObject(problem) && typeof problem.code === 'string') throw Refusal.fromProblem(problem);
  throw new Error(t('The server answered with status {status}.', { status: response.status }));
}

export async function request<T>(to: string, options?: Options): Promise<T> {
  return parseJson(await (await send(to, options)).text()) as T;
}

/** Whether asking again could go differently. */
export function isPassing(error: Error | null): boolean {
  return !(error instanceof Refusal) || error.status >= 500 || error.status === 429;
}

interface Reading<T> {
  params?: Params;
  /** Milliseconds between readings, for as long as it gives any. */
  every?: number | ((data: T | undefined) => number | false);
  enabled?: boolean;
  /** Keeps showing the last answer while that for other parameters loads. */
  steady?: boolean;
}

export function useGet<T>(to: string, { params = {}, every, enabled, steady }: Reading<T> = {}): UseQueryResult<T> {
  const url = to + queryOf(params);
  return useQuery<T>({
    queryKey: [url],
    queryFn: ({ signal }) => request<T>(url, { signal }),
    refetchInterval: ({ state }) => isPassing(state.error) && (typeof every === 'function' ? every(state.data) : every),
    placeholderData: steady ? keepPreviousData : undefined,
    enabled,
  });
}
