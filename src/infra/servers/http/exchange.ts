import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import type { Signal } from '../../../lib/cancellation.ts';
import { messageOf } from '../../../lib/errors.ts';
import { cancelledFault } from '../abort.ts';
import { ServerFault, tooLarge } from '../fault.ts';
import type { Intake } from '../intake.ts';
import type { HttpRequest } from './request.ts';

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** Takes a body piece by piece, and says whether a piece completed a message. */
export type ChunkReader = (chunk: Buffer) => boolean;

export interface ExchangeOptions {
  server: string;
  maxBytes: number;
  intake: Intake;
  signal?: Signal;
  /** How long a request that was sent stays open after `signal` aborts. */
  lingerMs: number;
  /** May give a reader for the body, in place of its being collected. */
  stream?: (head: Omit<HttpResponse, 'body'>) => ChunkReader | undefined;
}

/** One request and its whole response. It uses undici's low-level API, which alone tells whether anything was sent. */
export function exchange(agent: Dispatcher, request: HttpRequest, options: ExchangeOptions): Promise<HttpResponse> {
  const { server, maxBytes, signal, lingerMs } = options;
  const inflow = options.intake.open(server);
  let sent: Dispatcher.DispatchController | undefined;
  let linger: NodeJS.Timeout | undefined;
  let onAbort: () => void;
  let isOver = false;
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
    let take: ChunkReader | undefined;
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
          size += chunk.length;
          if (take?.(chunk)) return inflow.end();
          if (!take && size > maxBytes) return controller.abort(tooLarge(server, maxBytes));
          if (!take) chunks.push(chunk);
          const room = inflow.add(chunk.length);
          // If the server hung up during a pause after the last byte, undici would report the response as lost.
          if (!room || size === Number(head.headers['content-length'])) return;
          controller.pause();
          void room.then(() => isOver || controller.resume());
        },
        onResponseEnd: () => resolve({ ...head, body: Buffer.concat(chunks.splice(0)) }),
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
    isOver = true;
    inflow.end();
    clearTimeout(linger);
    signal?.removeEventListener('abort', onAbort);
  });
}
