import type { ServerResponse } from 'node:http';

/** Where messages to a client go. */
export interface Channel {
  /** False if the client cannot be reached this way. */
  send(json: string): boolean;
  end(): void;
}

/** A client that leaves this much unread is cut off, so that it cannot fill the gateway's memory. */
const MAX_UNREAD_BYTES = 64 * 2 ** 20;

/** One HTTP answer. It is plain JSON, unless something must be sent before the result: then it is an event stream. */
export class Response implements Channel {
  streaming = false;
  readonly #raw: ServerResponse;
  readonly #accept: string;
  #quiet = false;

  constructor(raw: ServerResponse, accept = '*/*') {
    this.#raw = raw;
    this.#accept = accept;
  }

  /** Starts the event stream, if the client takes one and is still there. */
  stream(): boolean {
    const raw = this.#raw;
    if (raw.writableEnded || raw.destroyed) return false;
    if (this.streaming) return true;
    if (!/text\/event-stream|(\*|text)\/\*/i.test(this.#accept)) return false;
    raw.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache',
      'x-accel-buffering': 'no',
    });
    raw.flushHeaders();
    return (this.streaming = true);
  }

  send(data: string, event = 'message'): boolean {
    if (this.#raw.writableLength > MAX_UNREAD_BYTES) this.#raw.destroy();
    if (!this.stream()) return false;
    this.#raw.write(`event: ${event}\ndata: ${data}\n\n`);
    return true;
  }

  /** Sends a comment, unless this is an answer that began since the last time and may still be plain JSON. */
  keepAlive(): void {
    if ((this.streaming || this.#quiet) && this.stream()) this.#raw.write(':\n\n');
    this.#quiet = true;
  }

  end(json?: string, status = json === undefined ? 202 : 200): void {
    const raw = this.#raw;
    if (raw.writableEnded) return;
    if (this.streaming) {
      if (json !== undefined) this.send(json);
      raw.end();
    } else if (json === undefined) raw.writeHead(status, { 'content-length': 0 }).end();
    else
      raw
        .writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(json) })
        .end(json);
  }
}
