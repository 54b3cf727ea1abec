import type { BreakerConfig } from '../../config/servers.ts';
import type { Clock } from '../../lib/runtime.ts';

const BUCKETS = 20;
const PROBE_RETRY_MS = 1000;

/** `neutral` says nothing of the server's health, as when the caller cancels. */
export type BreakerVerdict = 'success' | 'failure' | 'neutral';

interface WindowBucket {
  start: number;
  calls: number;
  failures: number;
}

/**
 * A circuit breaker. It opens when enough calls in the window fail and those are over half of them. After a pause, one
 * call probes the server.
 */
export class Breaker {
  readonly #clock: Clock;
  readonly #onChange: () => void;
  #buckets: WindowBucket[] = [];
  #openUntil?: number;
  #probing = false;
  #timer?: NodeJS.Timeout;

  constructor(clock: Clock, onChange: () => void) {
    this.#clock = clock;
    this.#onChange = onChange;
  }

  get state(): 'closed' | 'open' | 'half_open' {
    if (this.#openUntil === undefined) return 'closed';
    return this.#clock() < this.#openUntil ? 'open' : 'half_open';
  }

  /** How long until a call may go through, or 0 if one may now. */
  get waitMs(): number {
    if (this.#openUntil === undefined) return 0;
    return this.#probing ? PROBE_RETRY_MS : Math.max(0, this.#openUntil - this.#clock());
  }

  /** Lets a call through, and says whether it is the probe. */
  admit(): boolean {
    return (this.#probing = this.#openUntil !== undefined);
  }

  record(verdict: BreakerVerdict, isProbe: boolean, config: BreakerConfig): void {
    if (isProbe) {
      this.#probing = false;
      if (verdict === 'failure') return this.#open(config);
      if (verdict === 'success') this.#openUntil = undefined;
      return this.#onChange();
    }
    if (verdict === 'neutral' || this.#openUntil !== undefined) return;
    const bucket = this.#currentBucket(config.window);
    bucket.calls++;
    if (verdict === 'success') return;
    bucket.failures++;
    const total = (count: 'calls' | 'failures'): number => this.#buckets.reduce((sum, each) => sum + each[count], 0);
    if (total('failures') >= config.failures && total('failures') > total('calls') / 2) this.#open(config);
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #currentBucket(windowMs: number): WindowBucket {
    const now = this.#clock();
    const last = this.#buckets.at(-1);
    if (last && now >= last.start && now < last.start + windowMs / BUCKETS) return last;
    const bucket = { start: now, calls: 0, failures: 0 };
    this.#buckets = [...this.#buckets.filter(({ start }) => start > now - windowMs && start < now), bucket];
    return bucket;
  }

  #open({ open_for }: BreakerConfig): void {
    this.#buckets = [];
    this.#openUntil = this.#clock() + open_for;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      // A timer may fire a moment before the clock agrees, and listeners must find the probe due.
      this.#openUntil &&= Math.min(this.#openUntil, this.#clock());
      this.#onChange();
    }, open_for).unref();
    this.#onChange();
  }
}
