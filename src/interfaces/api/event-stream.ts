import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import { stringifyJson } from '../../lib/json.ts';
import { asRefusal } from './problems.ts';

/** Well inside the minute after which proxies close a silent connection. */
const KEEP_ALIVE_MS = 15_000;

export const EVENT_STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache',
  'x-accel-buffering': 'no',
};

interface ServerSentEvent {
  event: string;
  id?: number;
  data: object;
}

type Send<Message> = (message: Message) => Promise<void>;

/** Aborts when the response has ended, or its client has gone. */
export function disconnectSignalOf(response: ServerResponse): AbortSignal {
  const controller = new AbortController();
  if (response.destroyed) controller.abort();
  response.on('close', () => controller.abort());
  return controller.signal;
}

interface EventStreamDeps {
  config: LiveConfig;
  log: Logger;
}

/** A route's answer as server-sent events. */
export class EventStream<Message extends ServerSentEvent> {
  readonly #produce: (send: Send<Message>, signal: AbortSignal) => Promise<void>;

  constructor(produce: (send: Send<Message>, signal: AbortSignal) => Promise<void>) {
    this.#produce = produce;
  }

  /**
   * Writes the events with backpressure. A failure is sent as a last event, `error`, whose data is an RFC 9457 problem.
   */
  async writeTo(response: ServerResponse, deps: EventStreamDeps): Promise<void> {
    const signal = disconnectSignalOf(response);
    const write = (text: string): boolean => response.writableEnded || response.write(text);
    const send: Send<ServerSentEvent> = async ({ event, id, data }) => {
      if (!write(`${id === undefined ? '' : `id: ${id}\n`}event: ${event}\ndata: ${stringifyJson(data)}\n\n`))
        await once(response, 'drain', { signal }).catch(() => {});
    };
    response.writeHead(200, EVENT_STREAM_HEADERS);
    const keepAlive = setInterval(write, KEEP_ALIVE_MS, ':\n\n');
    await this.#produce(send, signal).catch((error: unknown) =>
      send({ event: 'error', data: asRefusal(error, deps).toProblem() }),
    );
    clearInterval(keepAlive);
    response.end();
  }
}
