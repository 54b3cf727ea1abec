import type { Server } from 'node:http';
import type { Socket } from 'node:net';

/** A client that reads nothing of its answer for this long, or up to twice this long, is cut off. */
const STALLED_MS = 60_000;

/** Tracks a server's open connections, and drops those whose client has stopped reading. */
export class Connections {
  readonly #server: Server;
  /** For each socket, the bytes that had been sent at the last check, if more were waiting to be sent then. */
  readonly #open = new Map<Socket, number | undefined>();

  constructor(server: Server, stalledMs = STALLED_MS) {
    this.#server = server;
    const watch = setInterval(() => this.#dropStalled(), stalledMs).unref();
    server.on('close', () => clearInterval(watch));
    server.on('connection', (socket: Socket) => {
      this.#open.set(socket, undefined);
      socket.on('close', () => this.#open.delete(socket));
    });
  }

  get count(): number {
    return this.#open.size;
  }

  closeIdle(): void {
    this.#server.closeIdleConnections();
    // Node does not count a connection as idle until it has carried a request.
    for (const socket of this.#open.keys()) if (socket.bytesRead === 0) socket.destroy();
  }

  #dropStalled(): void {
    for (const [socket, before] of this.#open) {
      const sent = socket.writableLength > 0 ? socket.bytesWritten - socket.writableLength : undefined;
      if (sent !== undefined && sent === before) socket.destroy();
      else this.#open.set(socket, sent);
    }
  }
}
