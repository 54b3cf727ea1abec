import { messageOf } from '../../lib/errors.ts';
import { Refusal } from '../../lib/refusal.ts';

/** Thrown by a driver when the fault lies with the database or the way to it, and not with the query. */
export class StoreDown extends Error {
  constructor(cause: unknown, advice = '') {
    super(`${messageOf(cause)} ${advice}`.trim(), { cause });
  }
}

/** Whether an error from the `Store` says that it is down. Only then may a write that failed have been stored. */
export function isOutage(error: unknown): boolean {
  return error instanceof Refusal && error.code === 'store_unavailable';
}
