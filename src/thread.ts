import { join } from 'node:path';
import { parentPort, Worker } from 'node:worker_threads';
import { PACKAGE } from './runtime.ts';

type Methods<T> = { [K in keyof T as T[K] extends (...args: never[]) => unknown ? K : never]: T[K] };
type Call<T, K extends keyof Methods<T>> = Extract<Methods<T>[K], (...args: never[]) => unknown>;

type Request = [id: number, method: string, args: unknown[]];
type Reply = [id: number, value: unknown, error?: { message: string; code?: unknown }];

/** Calls the methods of an object that lives on another thread. A thread that has ended is started again on demand. */
export class Thread<T> {
  readonly #entry: string;
  readonly #data: unknown;
  readonly #waiting = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  #worker: Worker | undefined;
  #lastId = 0;

  /** `entry` is a `worker.js` that calls `serve`, by its path in the build. `data` becomes its `workerData`. */
  constructor(entry: string, data?: unknown) {
    this.#entry = join(PACKAGE, 'dist', entry);
    this.#data = data;
  }

  call<K extends keyof Methods<T> & string>(
    method: K,
    ...args: Parameters<Call<T, K>>
  ): Promise<Awaited<ReturnType<Call<T, K>>>> {
    return new Promise((resolve, reject) => {
      const worker = (this.#worker ??= this.#start());
      worker.postMessage([++this.#lastId, method, args] satisfies Request);
      // An idle thread does not keep the process alive.
      if (this.#waiting.size === 0) worker.ref();
      this.#waiting.set(this.#lastId, { resolve, reject });
    });
  }

  get running(): boolean {
    return this.#worker !== undefined;
  }

  /** Ends the thread at once. Calls that it has not answered are rejected. */
  async stop(): Promise<void> {
    await this.#worker?.terminate();
  }

  #start(): Worker {
    const worker = new Worker(this.#entry, { workerData: this.#data, execArgv: [] });
    let cause: Error | undefined;
    return worker
      .on('message', ([id, value, error]: Reply) => {
        const waiting = this.#waiting.get(id);
        this.#waiting.delete(id);
        if (this.#waiting.size === 0) worker.unref();
        if (error) waiting?.reject(Object.assign(new Error(error.message), { code: error.code }));
        else waiting?.resolve(value as never);
      })
      .on('error', (error) => (cause = error))
      .on('exit', () => {
        this.#worker = undefined;
        for (const waiting of this.#waiting.values()) waiting.reject(cause ?? new Error('Its thread was stopped.'));
        this.#waiting.clear();
      });
  }
}

/** On a worker thread, answers a `Thread`'s calls with the object that `create` makes for the first of them. */
export function serve(create: () => object): void {
  let target: Record<string, (...args: unknown[]) => unknown> | undefined;
  const answer = async ([id, method, args]: Request): Promise<void> => {
    try {
      target ??= create() as NonNullable<typeof target>;
      parentPort?.postMessage([id, await target[method]?.(...args)] satisfies Reply);
    } catch (error) {
      // An error's own fields do not survive the crossing.
      const { message, code } = error as NodeJS.ErrnoException;
      parentPort?.postMessage([id, undefined, { message, code }] satisfies Reply);
    }
  };
  parentPort?.on('message', (request: Request) => void answer(request));
}
