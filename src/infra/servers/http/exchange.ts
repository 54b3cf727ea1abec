import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import { messageOf } from '../../../lib/errors.ts';
import { cancelledFault } from '../abort.ts';
import { ServerFault, tooLarge } from '../fault.ts';
import type { HttpRequest } from './request.ts';

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface ExchangeOptions {
  server: string;
  maxBytes: number;
  signal?: AbortSignal;
  /** How long a request that was sent stays open after `signal` aborts. */
  lingerMs: number;
  /** May give a function that takes the body piece by piece, in place of its being collected. */
  stream?: (head: Omit<HttpResponse, 'body'>) => ((chunk: Buffer) => void) | undefined;
}

/** One request and its whole response. It uses undici's low-level API, which alone tells whether anything was sent. */
export function exchange(agent: Dispatcher, request: HttpRequest, options: ExchangeOptions): Promise<HttpResponse> {
  const { server, maxBytes, signal, lingerMs } = options;
  let sent: Dispatcher.DispatchController | undefined;
  let linger: NodeJS.Timeout | undefined;
  let onAbort: () => void;
  const cancelled = (): ServerFault => cancelledFault(server, !!sent);

  return new Promise<HttpResponse>((resolve, reject) => {
    onAbort = () => {
      if (sent) linger = setTimeout(() => sent?.abort(cancelled()), lingerMs).unref();
      else reject(cancelled());
    };
    if (signal?.aborted) return onAbort();
    signal?.addEventListener('abort', onAbort);

    const chunks: Buffer[] = [];
    let size = 0;
    let head: Omit<HttpResponse, 'body'>;
    let take: ((chunk: Buffer) => void) | undefined;
    agent.dispatch(
      { ...request, idempotent: false },
      {
        onRequestStart(controller) {
          if (signal?.aborted) controller.abort(cancelled());
          else sent = controller;
        },
        onResponseStart(_controller, status, headers) {
          head = { status, headers };
          take = options.stream?.(head);
        },
        onResponseData(controller, chunk) {
          if (take) return take(chunk);
          size += chunk.length;
          if (size > maxBytes) controller.abort(tooLarge(server, maxBytes));
          else chunks.push(chunk);
        },
        onResponseEnd: () => resolve({ ...head, body: Buffer.concat(chunks) }),
        onResponseError(_controller, error) {
          if (error instanceof ServerFault) return reject(error);
          const [code, what] = sent
            ? (['server_failed', `The connection to ${server} was lost`] as const)
            : (['server_unavailable', `${server} cannot be reached`] as const);
          reject(new ServerFault(code, `${what}: ${messageOf(error)}.`, { mayHaveRun: !!sent, transient: true }));
        },
      },
    );
  }).finally(() => {
    clearTimeout(linger);
    signal?.removeEventListener('abort', onAbort);
  });
}
