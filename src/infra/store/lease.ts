/** How long after a process was last heard from its calls and runs are given up. */
export const LEASE_MS = 5000;
/** A process renews every second, so a silence this long may have cost the others their leases too. */
const SILENCE_MS = LEASE_MS - 1500;
/** Time for all of them to renew, once the store answers again. */
const GRACE_MS = 2000;

/**
 * What a process knows of its own lease without asking the store. It counts from when a renewal was sent, so it never
 * outlasts the store's view. Times are those of `performance.now()`, which runs on while a process is stopped.
 */
export class OwnLease {
  #renewedAt = -Infinity;
  /** When the present run of renewals, with no silence in it, began. */
  #since = Infinity;

  renewed(sentAt: number): void {
    if (this.#isSilent) this.#since = performance.now();
    this.#renewedAt = sentAt;
  }

  /** Whether no other process can have found this one dead at any moment from `time` until now. */
  heldSince(time: number): boolean {
    return this.#since <= time && !this.#isSilent;
  }

  /** Whether the lease of another that has run out is that one's fault, and not the store's. */
  get mayExpireOthers(): boolean {
    return this.heldSince(performance.now() - GRACE_MS);
  }

  get #isSilent(): boolean {
    return performance.now() - this.#renewedAt > SILENCE_MS;
  }
}
