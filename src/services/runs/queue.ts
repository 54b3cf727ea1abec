import {
  type Job,
  type JobsOptions,
  type PgPool,
  PostgresConnection,
  PostgresQueueBackend,
  runMigrations,
  withBackend,
  type createPostgresBackend,
} from 'bullmq';
import type { Logger } from 'pino';
import { QueuePool } from '../../infra/store/postgres/queue-pool.ts';
import type { Store } from '../../infra/store/store.ts';
import { pause, within } from '../../lib/delays.ts';
import { messageOf } from '../../lib/errors.ts';
import type { LocalDispatch } from './dispatch.ts';

const NAME = 'runs';
/** In a backlog, a run whose job was lost soon becomes one of the oldest, so only this many are queued again. */
const MAX_REQUEUED_IN_BACKLOG = 10;
const CLOSE_MS = 2000;
const RETRY_MS = 500;
const POLL_MS = 100;

/** BullMQ takes anything with the methods of a `pg.Pool`, but declares their types in its own way. */
type BullPool = QueuePool & PgPool;

/** `RunQueue.open` has already migrated the queue's schema. BullMQ would look for it under its default name. */
class MigratedConnection extends PostgresConnection {
  override async waitUntilReady(): Promise<void> {}
}

/** Behind a pooler, where `LISTEN` may reach another client or none, an idle worker asks for jobs at intervals. */
class PollingBackend extends PostgresQueueBackend {
  override async waitForJob(): Promise<null> {
    await pause(POLL_MS);
    return null;
  }
}

const createBackend: typeof createPostgresBackend = (name, options) => {
  const pool = options.connection as BullPool;
  const Backend = pool.viaPooler ? PollingBackend : PostgresQueueBackend;
  return new Backend(new MigratedConnection(pool), name, options);
};

const { Queue, Worker } = withBackend(createBackend);

/** BullMQ pauses only after a refused connection, and would ask a database that is starting up without a break. */
class BackoffWorker extends Worker<unknown, unknown> {
  protected override moveToActive(token: string, name?: string): Promise<Job<unknown, unknown>> {
    return super.moveToActive(token, name).catch(async (error: unknown) => {
      await pause(RETRY_MS);
      throw error;
    });
  }
}

interface RunQueueDeps {
  store: Store;
  log: Logger;
}

/**
 * Carries wakes between replicas, by BullMQ on the store's own PostgreSQL. A job is a task's id, and is done once a
 * runner with room has taken it. From there the run's lease in the journal says who has it.
 */
export class RunQueue {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #pool: BullPool;
  readonly #queue: InstanceType<typeof Queue>;
  readonly #unsent = new Map<string, JobsOptions>();
  #worker: BackoffWorker | undefined;
  #sending: Promise<void> | undefined;
  #lastFailure: string | undefined;

  private constructor(deps: RunQueueDeps, pool: BullPool) {
    this.#pool = pool;
    this.#store = deps.store;
    this.#log = deps.log;
    this.#queue = new Queue(NAME, {
      connection: pool,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      streams: { events: { maxLen: 100 } },
    }).on('error', this.#logFailure);
  }

  /** With `runner`, this process also takes jobs. */
  static async open(deps: RunQueueDeps, location: string, runner?: LocalDispatch): Promise<RunQueue> {
    const pool = new QueuePool(location) as BullPool;
    let queue: RunQueue | undefined;
    try {
      await pool.prepare(runMigrations);
      queue = new RunQueue(deps, pool);
      await queue.#queue.waitUntilReady();
      if (runner) await queue.#startWorker(runner);
      return queue;
    } catch (error) {
      await (queue ? queue.close() : pool.end());
      throw new Error(`The queue of runs cannot be set up in the schema ${pool.schema}: ${messageOf(error)}`, {
        cause: error,
      });
    }
  }

  wake(taskId: string, options: JobsOptions = {}): void {
    this.#unsent.set(taskId, options);
    this.#sending ??= this.#send();
  }

  /** Wakes those of these tasks, oldest first, that have no job. They go to the front. */
  async requeueMissing(taskIds: string[]): Promise<void> {
    if (taskIds.length === 0) return;
    const [next] = (await this.#queue.getWaiting(0, 0).catch(this.#logFailure)) ?? [];
    const oldest = next ? taskIds.slice(0, MAX_REQUEUED_IN_BACKLOG) : taskIds;
    for (const id of oldest.toReversed()) this.wake(id, { lifo: true });
  }

  /** A wake that cannot be sent in time is found by a later sweep. */
  async close(): Promise<void> {
    const closed = Promise.all([this.#worker?.close(), Promise.resolve(this.#sending).then(() => this.#queue.close())]);
    await within(CLOSE_MS, closed.finally(() => this.#pool.end()).catch(this.#logFailure));
  }

  /** One job at a time, so that a runner whose event loop is busy takes fewer. */
  async #startWorker(runner: LocalDispatch): Promise<void> {
    const take = ({ name }: { name: string }): Promise<void> => {
      runner.wake(name);
      return runner.waitForCapacity();
    };
    const timing = { lockDuration: 3000, stalledInterval: 1000, runRetryDelay: RETRY_MS, drainDelay: 1 };
    this.#worker = new BackoffWorker(NAME, take, { connection: this.#pool, ...timing }).on('error', this.#logFailure);
    await this.#worker.waitUntilReady();
  }

  /** Wakes that come while others are being sent go together. */
  async #send(): Promise<void> {
    do {
      await new Promise(setImmediate);
      const jobs = [...this.#unsent].map(([id, options]) => ({
        name: id,
        data: {},
        opts: { ...options, deduplication: { id, keepLastIfActive: true } },
      }));
      this.#unsent.clear();
      await this.#queue.addBulk(jobs).catch(this.#logFailure);
    } while (this.#unsent.size > 0);
    this.#sending = undefined;
  }

  /** Logs each new failure, unless the store is down, which logs that itself. */
  readonly #logFailure = (error: unknown): undefined => {
    const failure = messageOf(error);
    if (!this.#store.failure && failure !== this.#lastFailure) this.#log.warn(`The queue of runs failed: ${failure}`);
    this.#lastFailure = failure;
  };
}
