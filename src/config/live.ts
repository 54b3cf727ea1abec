import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../errors.ts';
import type { Issue } from '../issues.ts';
import { readText } from '../text.ts';
import { type Config, parseConfig } from './load.ts';

const POLL_MS = 250;

/** The config in force. Read `current` once for a request, so that a reload never changes it halfway. */
export class LiveConfig {
  current: Config;
  /** Why the file on disk is not the config in force, if it is not. */
  rejected: string | undefined;
  readonly #log: Logger;
  readonly #listeners: ((config: Config) => void)[] = [];
  readonly #checks: ((config: Config) => Issue[])[] = [];

  constructor(config: Config, log: Logger) {
    this.current = config;
    this.#log = log;
  }

  /** Calls `apply` now and after every reload. */
  follow(apply: (config: Config) => void): void {
    this.#listeners.push(apply);
    apply(this.current);
  }

  /** Adds a check that needs more than the file, such as the servers' tools. An edit that fails it is rejected. */
  checkEdits(check: (config: Config) => Issue[]): void {
    this.#checks.push(check);
  }

  /**
   * Reloads on every save until `signal` aborts. Reading the file itself sees what file watchers miss: a rename into
   * place, a swapped symlink, a network drive. Its text must hold still for one poll, so half a save is never used.
   */
  async watch(env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<void> {
    let handled: string | Error = this.current.text;
    let previous: string | Error = handled;
    while (await sleep(POLL_MS, true, { signal, ref: false }).catch(() => false)) {
      const seen = await readText(this.current.source.file).catch((error: Error) => error);
      const neverExisted = seen instanceof Error && handled === '' && 'code' in seen && seen.code === 'ENOENT';
      if (!neverExisted && String(seen) === String(previous) && String(seen) !== String(handled))
        this.#reload((handled = seen), env);
      previous = seen;
    }
  }

  #reload(text: string | Error, env: NodeJS.ProcessEnv): void {
    const { source, store } = this.current;
    try {
      if (text instanceof Error) throw text;
      const config = parseConfig(source.file, text, env);
      const issues = this.#checks.flatMap((check) => check(config));
      if (config.store !== store) issues.push({ path: ['store'], message: 'the store changes only with a restart.' });
      if (issues.length > 0) throw config.source.error(issues);
      this.current = config;
      this.rejected = undefined;
    } catch (error) {
      this.rejected = messageOf(error);
      return this.#log.error(`The edited config was rejected, and the old one stays in force.\n${this.rejected}`);
    }
    for (const apply of this.#listeners) apply(this.current);
    this.#log.info(`Reloaded ${source.file}.`);
  }
}
