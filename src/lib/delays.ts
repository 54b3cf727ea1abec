import type { Signal } from './cancellation.ts';

/** Exponential backoff after `failures` failures in a row. Its jitter keeps gateways from retrying all at once. */
export function backoff(failures: number, { firstMs = 250, mostMs = 15_000 } = {}): number {
  return Math.min(firstMs * 2 ** (failures - 1), mostMs) * (0.75 + Math.random() / 4);
}

/** Sleeps for `ms`. Resolves to false if `signal` aborts first. */
export function pause(ms: number, signal?: Signal): Promise<boolean> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve(false);
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve(!signal?.aborted);
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener('abort', end);
  });
}

/** The result of `work`, or undefined if it takes longer than `ms`. The work itself is not cancelled. */
export function within<T>(ms: number, work: Promise<T>, { ref = true } = {}): Promise<T | undefined> {
  let timer: NodeJS.Timeout;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(resolve, ms, undefined);
    if (!ref) timer.unref();
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
