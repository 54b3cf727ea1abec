import { LRUCache } from 'lru-cache';

/** The seconds until `rate` allows another use. `oldest` is the time of the oldest of the last `rate.count` uses. */
export function secondsToWait({ windowMs }: Rate, oldest: number | undefined, now: number): number {
  // A use far in the future was made before the clock was set back. It is ignored, or it would block until the clock
  // caught up.
  if (oldest === undefined || Math.abs(now - oldest) >= windowMs) return 0;
  return Math.ceil((oldest + windowMs - now) / 1000);
}

/** Counts uses for sliding-window rate limits, by name and within this process. */
export class SlidingWindows {
  /** For each name, a ring buffer of the times of its latest uses. `next` is the index of the oldest. */
  readonly #rings = new LRUCache<string, { times: number[]; next: number }>({
    maxSize: 100_000,
    sizeCalculation: () => 1,
  });

  /** The time of the oldest of the last `rate.count` uses, or undefined if there have been fewer. */
  oldest(name: string, rate: Rate): number | undefined {
    const ring = this.#rings.get(name);
    return ring?.times[ring.next % rate.count];
  }

  count(name: string, rate: Rate, now: number): void {
    let ring = this.#rings.get(name);
    if (!ring) {
      ring = { times: [], next: 0 };
      this.#rings.set(name, ring);
    }
    ring.times[ring.next % rate.count] = now;
    ring.next = (ring.next + 1) % rate.count;
  }
}

export interface Rate {
  count: number;
  windowMs: number;
}
