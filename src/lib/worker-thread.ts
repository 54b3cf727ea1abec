import { join } from 'node:path';
import { MessageChannel, type MessagePort, parentPort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { PACKAGE } from './runtime.ts';

type Methods<T> = { [K in keyof T as T[K] extends (...args: never[]) => unknown ? K : never]: T[K] };
type MethodOf<T, K extends keyof Methods<T>> = Extract<Methods<T>[K], (...args: never[]) => unknown>;

type ThreadRequest = [id: number, method: string, args: unknown[]];
type ThreadReply = [id: number, value: unknown, error?: { message: string; code?: unknown }];

interface RunningWorker {
  worker: Worker;
  port: MessagePort;
}

/** Calls the methods of an object that lives on another thread. A thread that has ended is started again on demand. */
export class Thread<T> {
  readonly #entry: string;
  readonly #data: unknown;
  readonly #waiting = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  #current: RunningWorker | undefined;
  #lastId = 0;

  /** `entry` is a `worker.js` that calls `serve`, by its path in the build. `data` becomes its `workerData`. */
  constructor(entry: string, data?: unknown) {
    this.#entry = join(PACKAGE, 'dist', entry);
    this.#data = data;
  }

  call<K extends keyof Methods<T> & string>(
    method: K,
    ...args: Parameters<MethodOf<T, K>>
  ): Promise<Awaited<ReturnType<MethodOf<T, K>>>> {
    return new Promise((resolve, reject) => {
      this.#current ??= this.#start();
      const { worker, port } = this.#current;
      port.postMessage([++this.#lastId, method, args] satisfies ThreadRequest);
      // An idle thread does not keep the process alive.
      if (this.#waiting.size === 0) worker.ref();
      this.#waiting.set(this.#lastId, { resolve, reject });
    });
  }

  /** Handles the replies that have already arrived, without waiting for the event loop to deliver them. */
  poll(): void {
    while (this.#current) {
      const received = receiveMessageOnPort(this.#current.port);
      if (!received) return;
      this.#onReply(received.message as ThreadReply);
    }
  }

  get running(): boolean {
    return this.#current !== undefined;
  }

  /** Ends the thread at once. Calls that it has not answered are rejected. */
  async stop(): Promise<void> {
    await this.#current?.worker.terminate();
  }

  #start(): RunningWorker {
    const worker = new Worker(this.#entry, { workerData: this.#data, execArgv: [] });
    // A worker's own port cannot be polled.
    const { port1: port, port2: theirs } = new MessageChannel();
    worker.postMessage(theirs, [theirs]);
    port.on('message', this.#onReply).unref();
    let cause: Error | undefined;
    worker
      .on('error', (error) => (cause = error))
      .on('exit', () => {
        this.poll();
        this.#current = undefined;
        for (const waiting of this.#waiting.values()) waiting.reject(cause ?? new Error('Its thread was stopped.'));
        this.#waiting.clear();
      });
    return { worker, port };
  }

  readonly #onReply = ([id, value, error]: ThreadReply): void => {
    const waiting = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (this.#waiting.size === 0) this.#current?.worker.unref();
    if (error) waiting?.reject(Object.assign(new Error(error.message), { code: error.code }));
    else waiting?.resolve(value as never);
  };
}

/**
 * Runs on a worker thread, and answers the calls of a `Thread` with the object that `create` makes at the first call.
 */
export function serve(create: () => object): void {
  let target: Record<string, (...args: unknown[]) => unknown> | undefined;
  const answer = async (port: MessagePort, [id, method, args]: ThreadRequest): Promise<void> => {
    try {
      target ??= create() as NonNullable<typeof target>;
      port.postMessage([id, await target[method]?.(...args)] satisfies ThreadReply);
    } catch (error) {
      // An error's own fields are lost when it is posted to another thread.
      const { message, code } = error as NodeJS.ErrnoException;
      port.postMessage([id, undefined, { message, code }] satisfies ThreadReply);
    }
  };
  parentPort?.once('message', (port: MessagePort) =>
    port.on('message', (request: ThreadRequest) => void answer(port, request)),
  );
}
