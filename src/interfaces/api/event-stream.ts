import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import { stringifyJson } from '../../lib/json.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import { asRefusal } from './problems.ts';
import type { RequestMemory } from './request-memory.ts';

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

function textOf({ event, id, data }: ServerSentEvent): string {
  return `${id === undefined ? '' : `id: ${id}\n`}event: ${event}\ndata: ${stringifyJson(data)}\n\n`;
}

function streamCutShort(): Refusal {
  return refuse('overloaded', 'Taskward has no memory to spare for the next event. The run itself goes on.', {
    hint: 'Do not start the run again. Resume the stream with GET /runs/{id}/events and Last-Event-ID.',
    retry_after: 1,
  });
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
  async writeTo(response: ServerResponse, memory: RequestMemory, deps: EventStreamDeps): Promise<void> {
    const signal = disconnectSignalOf(response);
    const write = (text: string): boolean => response.writableEnded || memory.write(text);
    const send: Send<ServerSentEvent> = async (message) => {
      if (!memory.reserveAnswer(message.data)) throw streamCutShort();
      await memory.answerTurn();
      if (!write(textOf(message))) await once(response, 'drain', { signal }).catch(() => {});
    };
    response.writeHead(200, EVENT_STREAM_HEADERS);
    const keepAlive = setInterval(write, KEEP_ALIVE_MS, ':\n\n');
    await this.#produce(send, signal).catch((error: unknown) =>
      write(textOf({ event: 'error', data: asRefusal(error, deps).toProblem() })),
    );
    clearInterval(keepAlive);
    response.end();
  }
}
