import { setTimeout as sleep } from 'node:timers/promises';

/** The pause after so many failures in a row. Its jitter keeps gateways from coming back all at once. */
export function backoff(failures: number, { firstMs = 250, mostMs = 15_000 } = {}): number {
  return Math.min(firstMs * 2 ** (failures - 1), mostMs) * (0.75 + Math.random() / 4);
}

/** False if `signal` cut the pause short. */
export function pause(ms: number, signal?: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}

/** What `work` gives, or nothing if it takes longer. The work itself goes on. */
export function within<T>(ms: number, work: Promise<T>, { ref = true } = {}): Promise<T | undefined> {
  let timer: NodeJS.Timeout;
  const late = new Promise<undefined>((resolve) => {
    timer = setTimeout(resolve, ms, undefined);
    if (!ref) timer.unref();
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
