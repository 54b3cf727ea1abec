import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import type { Config } from '../../config/load.ts';
import { pause } from '../../lib/delays.ts';
import { messageOf } from '../../lib/errors.ts';
import { canonicalJson } from '../../lib/json.ts';
import { watchFiles } from './files/watch.ts';
import { describeFailure, LOG_PREFIX } from './problems.ts';

/** Lets a save finish, and turns a copy of many files into a few syncs. */
const DEBOUNCE_MS = 150;
const INTERVAL_MS = 30_000;

interface SyncLoopDeps {
  config: LiveConfig;
  log: Logger;
}

/** Runs a sync at the start, when a file or the `knowledge` settings change, and at an interval. One runs at a time. */
export class SyncLoop {
  /** Why the last sync failed, if it did. */
  failure: string | undefined;
  /** The first sync under the current settings. Until it has ended, a search may miss documents. */
  catchingUp: { since: number; ended: Promise<void> } | undefined;
  readonly #config: LiveConfig;
  readonly #log: Logger;
  readonly #signal: AbortSignal;
  readonly #sync: (config: Config) => Promise<void>;
  readonly #timer = setInterval(() => this.#syncSoon(), INTERVAL_MS).unref();
  #settings: string | undefined;
  #queue: Promise<void> = Promise.resolve();
  #queued = false;
  #unwatch: (() => Promise<void>) | undefined;

  constructor(deps: SyncLoopDeps, signal: AbortSignal, sync: (config: Config) => Promise<void>) {
    this.#config = deps.config;
    this.#log = deps.log;
    this.#signal = signal;
    this.#sync = sync;
    this.configure(deps.config.current);
  }

  /** To be called once the signal has aborted. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#queue;
    await this.#unwatch?.();
  }

  /** Starts a sync if the `knowledge` settings have changed. */
  configure(config: Config): void {
    const settings = canonicalJson(config.knowledge);
    if (settings === this.#settings) return;
    this.#settings = settings;
    const ended = this.#enqueue(async () => {
      await this.#unwatch?.();
      this.#unwatch = await watchFiles(config, () => this.#syncSoon());
    }).then(() => {
      if (this.catchingUp?.ended === ended) this.catchingUp = undefined;
    });
    this.catchingUp = { since: performance.now(), ended };
  }

  #syncSoon(): void {
    if (this.#queued) return;
    this.#queued = true;
    void this.#enqueue(async () => {
      await pause(DEBOUNCE_MS, this.#signal);
      this.#queued = false;
    });
  }

  #enqueue(prepare: () => Promise<unknown>): Promise<void> {
    this.#queue = this.#queue.then(async () => {
      try {
        this.#signal.throwIfAborted();
        await prepare();
        await this.#sync(this.#config.current);
        this.failure = undefined;
      } catch (error) {
        const failure = messageOf(error);
        if (failure !== this.failure && !this.#signal.aborted) this.#log.error(LOG_PREFIX + describeFailure(failure));
        this.failure = failure;
      }
    });
    return this.#queue;
  }
}
