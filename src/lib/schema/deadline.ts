import { createContext, Script } from 'node:vm';

/** The time that one validation may spend on matches that could run long. Other work is not counted. */
export const MATCH_BUDGET_MS = 250;

/** A value that could not be checked. It is refused, even where a mismatch would have passed, as under `not`. */
export class UncheckableError extends Error {}

/** Puts a time limit on synchronous work. V8 can interrupt a regular expression only through a `vm` timeout. */
export class Deadline {
  #leftMs = MATCH_BUDGET_MS;
  #sandbox?: { script: Script; context: { work?: () => void } };

  restart(): void {
    this.#leftMs = MATCH_BUDGET_MS;
  }

  /** Runs a test of `text`. Long text earns more time, at a rate that any linear scan keeps up with. */
  run(what: string, text: string, test: (text: string) => boolean): boolean {
    this.#sandbox ??= { script: new Script('work()'), context: createContext() };
    const { script, context } = this.#sandbox;
    this.#leftMs += text.length / 10_000;
    let passed = false;
    context.work = () => {
      const started = performance.now();
      passed = test(text);
      this.#leftMs -= performance.now() - started;
    };
    try {
      script.runInContext(context, { timeout: Math.ceil(this.#leftMs) });
      return passed;
    } catch {
      throw new UncheckableError(`takes too long to check against ${what}; send shorter text`);
    } finally {
      context.work = undefined;
    }
  }
}
