import { getHeapStatistics } from 'node:v8';
import { Pacer } from './pacer.ts';
import { type Refusal, refuse } from './refusal.ts';

/** Reservations up to this size have a pool of their own, so that large ones never keep them out. */
const SMALL_BYTES = 128 * 2 ** 10;

/** A cache whose memory is counted in the account. */
export interface CountedCache {
  /** Roughly the memory that it holds now. This is read often, so it must be cheap. */
  bytes(): number;
  /** Drops about this much, least useful first, or as much as it can. */
  evict(bytes: number): void;
}

export function overloaded(cause: string): Refusal {
  return refuse('overloaded', `Taskward is overloaded: ${cause}.`, {
    hint: 'Nothing was done for this request. Try it again shortly.',
    retry_after: 1,
  });
}

export function outOfMemory(): Refusal {
  return overloaded('it has no memory to spare for this request');
}

/** Bytes in use, in all and by owner. */
class Pool {
  used = 0;
  readonly #limit: number;
  readonly #byOwner = new Map<string, number>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  /**
   * Whether a reservation that has `held` bytes here may grow to `total`. Owners together get three quarters of the
   * pool, and each gets half of what the others leave. A reservation that is alone may be larger, or it could never be
   * granted.
   */
  admits(owner: string | undefined, held: number, total: number): boolean {
    const others = this.used - held;
    if (others === 0) return true;
    if (owner === undefined) return others + total <= this.#limit;
    const own = (this.#byOwner.get(owner) ?? 0) - held;
    const left = this.#limit * 0.75 - (others - own);
    return own === 0 ? total <= left : own + total <= left / 2;
  }

  add(owner: string | undefined, bytes: number): void {
    this.used += bytes;
    if (owner === undefined || bytes === 0) return;
    const own = (this.#byOwner.get(owner) ?? 0) + bytes;
    if (own === 0) this.#byOwner.delete(owner);
    else this.#byOwner.set(owner, own);
  }
}

/** Memory that is held for one piece of work. Once it is released, it holds nothing and no longer grows. */
export interface Reservation {
  readonly bytes: number;
  /** Takes more if there is room now, and says whether it did. */
  tryGrow(bytes: number): boolean;
  /** Takes more as soon as there is room. If `signal` aborts or it is released first, it rejects with `overloaded`. */
  grow(bytes: number, signal?: AbortSignal): Promise<void>;
  /** Sets its size whether or not there is room, for memory that is already in use or has been freed. */
  resize(bytes: number): void;
  release(): void;
}

/**
 * The one account of the memory that callers can make the process hold. An owner is the caller on whose behalf memory
 * is held. The gateway's own work, such as reading a page of a journal, names no owner, and has room that owners
 * cannot take, so a request that holds memory never keeps out the work that it waits for. Caches use what is left.
 */
export class MemoryAccount {
  readonly limit: number;
  /** Work on large messages takes turns here. */
  readonly pacer = new Pacer(() => this.#requests);
  readonly #small: Pool;
  readonly #large: Pool;
  readonly #caches = new Set<CountedCache>();
  readonly #waiting = new Set<() => void>();
  #isWaking = false;
  /** How many reservations hold memory for an owner. */
  #requests = 0;

  /** The other half of the heap is for the program itself, and for garbage that has not been collected yet. */
  constructor(limit = getHeapStatistics().heap_size_limit / 2) {
    this.limit = limit;
    this.#small = new Pool(limit / 8);
    this.#large = new Pool(limit - limit / 8);
  }

  /** The bytes in reservations. */
  get reserved(): number {
    return this.#small.used + this.#large.used;
  }

  /** The bytes in caches. */
  get cached(): number {
    let bytes = 0;
    for (const cache of this.#caches) bytes += cache.bytes();
    return bytes;
  }

  /** Reserves memory now, or throws `overloaded`. */
  reserve(bytes: number, owner?: string): Reservation {
    const reservation = this.open(owner);
    if (!reservation.tryGrow(bytes)) throw outOfMemory();
    return reservation;
  }

  /** Reserves memory as soon as there is room. It rejects with `overloaded` if `signal` aborts first. */
  async waitFor(bytes: number, { owner, signal }: { owner?: string; signal?: AbortSignal } = {}): Promise<Reservation> {
    const reservation = this.open(owner);
    await reservation.grow(bytes, signal);
    return reservation;
  }

  /** An empty reservation, for work that learns its size as it goes. */
  open(owner?: string): Reservation {
    let isReleased = false;
    const resize = (bytes: number): void => {
      if (isReleased) return;
      const before = reservation.bytes;
      reservation.bytes = Math.ceil(bytes);
      this.#move(owner, before, reservation.bytes);
    };
    const tryGrow = (bytes: number): boolean => {
      const held = reservation.bytes;
      const pool = this.#poolFor(held + bytes);
      if (isReleased || !pool.admits(owner, pool === this.#poolFor(held) ? held : 0, held + bytes)) return false;
      resize(held + bytes);
      return true;
    };
    const reservation = {
      bytes: 0,
      tryGrow,
      resize,
      grow: async (bytes: number, signal?: AbortSignal): Promise<void> => {
        if (!tryGrow(bytes)) await this.#until(() => isReleased || tryGrow(bytes), signal);
        if (isReleased) throw outOfMemory();
      },
      release: (): void => {
        resize(0);
        isReleased = true;
      },
    };
    return reservation;
  }

  /** Counts a cache until the returned function is called. The cache calls `trim` whenever it has grown. */
  addCache(cache: CountedCache): () => void {
    this.#caches.add(cache);
    return () => this.#caches.delete(cache);
  }

  /** Has the caches give back what is over the limit, each in proportion to its size. They keep an eighth of it. */
  trim(): void {
    const { cached } = this;
    const excess = cached - Math.max(this.limit - this.reserved, this.limit / 8);
    if (excess <= 0) return;
    for (const cache of this.#caches) cache.evict(Math.ceil((excess * cache.bytes()) / cached));
  }

  #poolFor(bytes: number): Pool {
    return bytes <= SMALL_BYTES ? this.#small : this.#large;
  }

  #move(owner: string | undefined, from: number, to: number): void {
    this.#poolFor(from).add(owner, -from);
    this.#poolFor(to).add(owner, to);
    if (owner !== undefined) this.#requests += Math.sign(to) - Math.sign(from);
    if (to > from && to > SMALL_BYTES) this.trim();
    if (to <= from || this.#poolFor(from) !== this.#poolFor(to)) this.#wake();
  }

  #until(isDone: () => boolean, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.#waiting.delete(retry);
        signal?.removeEventListener('abort', giveUp);
      };
      const retry = (): void => {
        if (!isDone()) return;
        leave();
        resolve();
      };
      const giveUp = (): void => {
        leave();
        reject(outOfMemory());
      };
      if (signal?.aborted) return giveUp();
      signal?.addEventListener('abort', giveUp);
      this.#waiting.add(retry);
      retry();
    });
  }

  /** Tries those that wait, oldest first. One that does not fit yet holds up no other. */
  #wake(): void {
    if (this.#waiting.size === 0 || this.#isWaking) return;
    this.#isWaking = true;
    setImmediate(() => {
      this.#isWaking = false;
      for (const retry of this.#waiting) retry();
    });
  }
}
