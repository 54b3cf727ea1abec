import type { Signal } from '../../lib/cancellation.ts';
import { ServerFault } from './fault.ts';

export function cancelledFault(server: string, mayHaveRun: boolean): ServerFault {
  return new ServerFault('cancelled', `The request to ${server} was given up.`, { mayHaveRun, transient: false });
}

/** Waits for what must precede a request. If `signal` aborts first, it says at once that nothing was sent. */
export function beforeSending<T>(server: string, work: T | Promise<T>, signal?: Signal): T | Promise<T> {
  if (!(work instanceof Promise) || !signal) return work;
  return new Promise<T>((resolve, reject) => {
    const onAbort = (): void => reject(cancelledFault(server, false));
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', onAbort));
  });
}
