import type { Logger } from 'pino';
import type { LiveConfig } from '../../config/live.ts';
import type { Config } from '../../config/load.ts';
import { pause } from '../../lib/delays.ts';
import { messageOf } from '../../lib/errors.ts';
import { canonicalJson } from '../../lib/json.ts';
import { watchFiles } from './files/watch.ts';

/** Lets a save finish, and a copy of many files become few passes. */
const SETTLE_MS = 150;
const EVERY_MS = 30_000;

interface SyncLoopDeps {
  config: LiveConfig;
  log: Logger;
}

/** Runs a pass at the start, when a file or the `knowledge` settings change, and now and then. One runs at a time. */
export class SyncLoop {
  /** Why the last pass did not finish, if it did not. */
  failure: string | undefined;
  /** The pass that the settings in force called for. Until it has ended, a search may miss documents. */
  catchingUp: { since: number; ended: Promise<void> } | undefined;
  readonly #config: LiveConfig;
  readonly #log: Logger;
  readonly #signal: AbortSignal;
  readonly #pass: (config: Config) => Promise<void>;
  readonly #timer = setInterval(() => this.#passSoon(), EVERY_MS).unref();
  #settings: string | undefined;
  #queue: Promise<void> = Promise.resolve();
  #queued = false;
  #unwatch: (() => Promise<void>) | undefined;

  constructor(deps: SyncLoopDeps, signal: AbortSignal, pass: (config: Config) => Promise<void>) {
    this.#config = deps.config;
    this.#log = deps.log;
    this.#signal = signal;
    this.#pass = pass;
    this.configure(deps.config.current);
  }

  /** To be called once the signal has aborted. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#queue;
    await this.#unwatch?.();
  }

  /** Starts a pass if the `knowledge` settings have changed. */
  configure(config: Config): void {
    const settings = canonicalJson(config.knowledge);
    if (settings === this.#settings) return;
    this.#settings = settings;
    const ended = this.#passAfter(async () => {
      await this.#unwatch?.();
      this.#unwatch = await watchFiles(config, () => this.#passSoon());
    }).then(() => {
      if (this.catchingUp?.ended === ended) this.catchingUp = undefined;
    });
    this.catchingUp = { since: performance.now(), ended };
  }

  #passSoon(): void {
    if (this.#queued) return;
    this.#queued = true;
    void this.#passAfter(() => pause(SETTLE_MS, this.#signal).then(() => (this.#queued = false)));
  }

  #passAfter(prepare: () => Promise<unknown>): Promise<void> {
    return (this.#queue = this.#queue.then(async () => {
      try {
        this.#signal.throwIfAborted();
        await prepare();
        await this.#pass(this.#config.current);
        this.failure = undefined;
      } catch (error) {
        const failure = messageOf(error);
        if (failure !== this.failure && !this.#signal.aborted) this.#log.error(`Knowledge: ${failure}`);
        this.failure = failure;
      }
    }));
  }
}
