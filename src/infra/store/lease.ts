/** How long a lease lasts after its last renewal. Other processes then take over its holder's calls and runs. */
export const LEASE_MS = 5000;
/**
 * A process renews every second. A gap this long may be an outage of the store, which costs the others their leases
 * too.
 */
const SILENCE_MS = LEASE_MS - 1500;
/** How long every process is given to renew, once the store answers again. */
const GRACE_MS = 2000;

/**
 * What a process knows of its own lease without asking the store. It counts from when a renewal was sent, so it never
 * outlasts the store's view. Times are those of `performance.now()`, which runs on while a process is stopped.
 */
export class OwnLease {
  #renewedAt = -Infinity;
  /** When the current series of renewals began. A gap longer than `SILENCE_MS` starts a new series. */
  #since = Infinity;

  renewed(sentAt: number): void {
    if (this.#isSilent) this.#since = performance.now();
    this.#renewedAt = sentAt;
  }

  /** Whether the lease has been held without a break since `time`, so that no other process can have seen it expire. */
  heldSince(time: number): boolean {
    return this.#since <= time && !this.#isSilent;
  }

  /**
   * Whether an expired lease shows that its holder is dead. Just after an outage, it may only show that the store was
   * down.
   */
  get mayExpireOthers(): boolean {
    return this.heldSince(performance.now() - GRACE_MS);
  }

  get #isSilent(): boolean {
    return performance.now() - this.#renewedAt > SILENCE_MS;
  }
}
