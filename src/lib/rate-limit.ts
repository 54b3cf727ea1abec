import { LRUCache } from 'lru-cache';

/** Seconds until there is room under `rate`, given when the use that is `rate.count` uses back was made. */
export function secondsToWait({ windowMs }: Rate, oldest: number | undefined, now: number): number {
  // A use that lies far ahead was made before the clock was set back, and would hold others up until it caught up.
  if (oldest === undefined || Math.abs(now - oldest) >= windowMs) return 0;
  return Math.ceil((oldest + windowMs - now) / 1000);
}

/** Sliding windows by name, in this process. */
export class SlidingWindows {
  /** For each name, a ring of the times of its latest uses, in which `next` is the oldest. */
  readonly #rings = new LRUCache<string, { times: number[]; next: number }>({
    maxSize: 100_000,
    sizeCalculation: () => 1,
  });

  /** When the use that is `rate.count` uses back was made, if there have been that many. */
  oldest(name: string, rate: Rate): number | undefined {
    const ring = this.#rings.get(name);
    return ring?.times[ring.next % rate.count];
  }

  count(name: string, rate: Rate, now: number): void {
    let ring = this.#rings.get(name);
    if (!ring) this.#rings.set(name, (ring = { times: [], next: 0 }));
    ring.times[ring.next % rate.count] = now;
    ring.next = (ring.next + 1) % rate.count;
  }
}

export interface Rate {
  count: number;
  windowMs: number;
}
