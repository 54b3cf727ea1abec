import { LRUCache } from 'lru-cache';
import type { CountedCache, MemoryAccount } from '../../lib/memory-account.ts';
import type { Clock } from '../../lib/runtime.ts';
import type { Cached } from './committer.ts';

/** Roughly the memory of an entry that holds nothing. */
const ENTRY_BYTES = 2048;
/** Bounds the cache even if the memory account has more room, so that a large heap does not fill with idle tasks. */
const MAX_BYTES = 128 * 2 ** 20;
/** That bound spares an entry that changed this recently. Busy tasks would otherwise be loaded again for every call. */
const BUSY_MS = 5000;

export interface CacheEntry extends Cached {
  id: string;
  /** Roughly the memory that it holds. */
  readonly bytes: number;
  /** The newest append that has not been stored yet. */
  pending?: Promise<void>;
  /** Frees the results that were loaded into it, if they take more than this. */
  unloadResultsOver(bytes: number): void;
}

/**
 * An LRU cache with at most one live copy of each entry. Concurrent loads are shared, and an entry is not evicted
 * while it has a pending append or is held. The memory account says when to evict.
 */
export class Cache<T extends CacheEntry> implements CountedCache {
  readonly #account: MemoryAccount;
  readonly #clock: Clock;
  readonly #load: (id: string, stale?: T) => Promise<T>;
  readonly #loading = new Map<string, Promise<void>>();
  readonly #pinned = new Map<string, T>();
  readonly #dropWhenUnpinned = new WeakSet<T>();
  /** How many decisions hold each id. */
  readonly #holds = new Map<string, number>();
  readonly #recent = new LRUCache<string, { entry: T; bytes: number; measuredAt: number }>({
    maxSize: Number.MAX_SAFE_INTEGER,
    // The size is capped here, or one large entry would push out all others. The account is told the whole of it.
    sizeCalculation: ({ bytes }) => Math.min(bytes, MAX_BYTES / 16),
    dispose: ({ bytes }) => void (this.#bytes -= bytes),
  });
  #bytes = 0;

  /** How many calls of `clear` are under way. */
  #clearing = 0;

  /** `load` is handed the stale entry that it replaces, if there is one, and may reuse its parts. */
  constructor(account: MemoryAccount, clock: Clock, load: (id: string, stale?: T) => Promise<T>) {
    this.#account = account;
    this.#clock = clock;
    this.#load = load;
    account.addCache(this);
  }

  bytes(): number {
    return this.#bytes;
  }

  /** The entry that was used last always stays, or a large one would be loaded again for every call. */
  evict(bytes: number): void {
    const target = this.bytes() - bytes;
    const [newest] = this.#recent.keys();
    for (const id of this.#recent.rkeys()) {
      if (this.bytes() <= target || id === newest) return;
      if (!this.#pinned.has(id) && !this.#holds.has(id)) this.#recent.delete(id);
    }
  }

  /** Keeps whatever is cached under `id` from being evicted for the memory account, until `release`. */
  hold(id: string): void {
    this.#holds.set(id, (this.#holds.get(id) ?? 0) + 1);
  }

  /** The entry is measured again, since results may have been loaded into it while it was held. */
  release(id: string): void {
    const holds = (this.#holds.get(id) ?? 0) - 1;
    if (holds > 0) this.#holds.set(id, holds);
    else this.#holds.delete(id);
    const entry = this.#recent.peek(id)?.entry;
    if (holds === 0) entry?.unloadResultsOver(this.#account.limit / 4);
    if (entry) this.#measure(entry);
  }

  peek(id: string): T | undefined {
    const entry = this.#pinned.get(id) ?? this.#recent.get(id)?.entry;
    return entry?.stale ? undefined : entry;
  }

  /** Once this resolves, `peek` has the entry, unless it has been dropped again meanwhile. */
  load(id: string, read: (id: string, stale?: T) => Promise<T> = this.#load): Promise<void> {
    let loading = this.#loading.get(id);
    if (!loading) {
      loading = read(id, this.#takeStale(id))
        .then((entry) => this.add(entry))
        .finally(() => this.#loading.delete(id));
      this.#loading.set(id, loading);
    }
    return loading;
  }

  add(entry: T): void {
    this.#pinned.delete(entry.id);
    if (this.#dropWhenUnpinned.has(entry)) this.#recent.delete(entry.id);
    else this.#measure(entry);
  }

  drop(id: string): void {
    this.#recent.delete(id);
  }

  /** Drops every entry. One that is loading or pinned is dropped as soon as that ends. */
  async clear(): Promise<void> {
    this.#clearing++;
    await Promise.allSettled(this.#loading.values());
    this.#clearing--;
    for (const entry of this.#pinned.values()) this.#dropWhenUnpinned.add(entry);
    this.#recent.clear();
  }

  /** Keeps an entry from being evicted until `append` has settled. */
  pin(entry: T, append: Promise<void>): void {
    entry.pending = append;
    this.#pinned.set(entry.id, entry);
    const unpin = (): void => {
      if (entry.pending !== append) return;
      entry.pending = undefined;
      if (this.#pinned.get(entry.id) === entry) this.add(entry);
    };
    append.then(unpin, unpin);
  }

  /** Removes a stale entry. It is returned unless it is being cleared, since it may then hold what has been erased. */
  #takeStale(id: string): T | undefined {
    const entry = this.#pinned.get(id) ?? this.#recent.get(id)?.entry;
    if (!entry?.stale) return;
    this.#pinned.delete(id);
    this.#recent.delete(id);
    return this.#clearing > 0 || this.#dropWhenUnpinned.has(entry) ? undefined : entry;
  }

  #measure(entry: T): void {
    const bytes = entry.bytes + ENTRY_BYTES;
    this.#recent.set(entry.id, { entry, bytes, measuredAt: this.#clock() });
    this.#bytes += bytes;
    if (this.#recent.calculatedSize > MAX_BYTES) this.#evictIdle();
    this.#account.trim();
  }

  #evictIdle(): void {
    const now = this.#clock();
    for (const id of this.#recent.rkeys()) {
      const isBusy = Math.abs(now - (this.#recent.peek(id)?.measuredAt ?? 0)) < BUSY_MS;
      if (isBusy || this.#recent.calculatedSize <= MAX_BYTES) return;
      this.#recent.delete(id);
    }
  }
}

/** The entries that one decision has waited for. If they were evicted before it ran again, it might never finish. */
export class Holds {
  #held: Map<string, Pick<Cache<CacheEntry>, 'hold' | 'release'>> | undefined;

  add(cache: Pick<Cache<CacheEntry>, 'hold' | 'release'>, id: string | undefined): void {
    if (id === undefined || this.#held?.has(id)) return;
    cache.hold(id);
    (this.#held ??= new Map()).set(id, cache);
  }

  release(): void {
    this.#held?.forEach((cache, id) => cache.release(id));
  }
}
