import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query';
import {
  isEventStream,
  type PartsArgument,
  type RequestParts,
  RestClient,
  type Transport,
} from '../../../src/interfaces/client/rest-client.ts';
import type { ResponseOf, RouteWith } from '../../../src/lib/contracts/routes.ts';
import { Refusal } from '../../../src/lib/refusal.ts';
import { kept } from './kept.ts';
import { t } from './text.ts';

export const LIVE_MS = 2000;

/** Not every browser can iterate over a stream itself. */
async function* chunksOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  for (let chunk; (chunk = (await reader.read()).value);) yield chunk;
}

/** Words its failures in the reader's language. A problem is left for the client to throw as a `Refusal`. */
const overFetch: Transport = async ({ url, ...options }) => {
  // A filter that is left empty is no filter.
  for (const [name, value] of [...url.searchParams]) if (value === '') url.searchParams.delete(name);
  const response = await fetch(url, options).catch((cause: unknown) => {
    throw new Error(t('Taskward cannot be reached.'), { cause });
  });
  const { ok, status, headers, body } = response;
  const type = headers.get('content-type') ?? '';
  if (!ok && !type.includes('problem+json'))
    throw new Error(t('The server answered with status {status}.', { status }));
  return { status, type, body: body && isEventStream(type) ? chunksOf(body) : await response.text() };
};

/** A client of the gateway that served this page, under whatever path a proxy gives it. */
export function api(credential = kept('credential')): RestClient {
  return new RestClient({ url: new URL('.', location.href).href, key: credential ?? '' }, overFetch);
}

/** Whether asking again could go differently. */
export function isPassing(error: Error | null): boolean {
  return !(error instanceof Refusal) || error.status >= 500 || error.status === 429;
}

interface Reading<T> {
  /** Milliseconds between readings, for as long as it gives any. */
  every?: number | ((data: T | undefined) => number | false);
  enabled?: boolean;
  /** Keeps showing the last answer while that for other parameters loads. */
  steady?: boolean;
}

export function useGet<Key extends RouteWith<'response'> & `GET ${string}`>(
  route: Key,
  { every, enabled, steady, ...parts }: RequestParts<Key> & Reading<ResponseOf<Key>>,
): UseQueryResult<ResponseOf<Key>> {
  return useQuery<ResponseOf<Key>>({
    queryKey: [route, parts],
    queryFn: ({ signal }) => api().request(route, ...([{ ...parts, signal }] as PartsArgument<RequestParts<Key>>)),
    refetchInterval: ({ state }) => isPassing(state.error) && (typeof every === 'function' ? every(state.data) : every),
    placeholderData: steady ? keepPreviousData : undefined,
    enabled,
  });
}
