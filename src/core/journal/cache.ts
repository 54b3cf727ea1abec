import { LRUCache } from 'lru-cache';
import type { Cached } from './committer.ts';

const MAX_BYTES = 128 * 2 ** 20;

export interface CacheEntry extends Cached {
  id: string;
  /** Roughly the memory that it holds. */
  bytes: number;
  /** The newest append that has not been stored yet. */
  pending?: Promise<void>;
}

/**
 * An LRU cache with at most one live copy of each entry. Concurrent loads are shared, and an entry is not evicted
 * while it has a pending append.
 */
export class Cache<T extends CacheEntry> {
  readonly #load: (id: string, stale?: T) => Promise<T>;
  readonly #loading = new Map<string, Promise<void>>();
  readonly #pinned = new Map<string, T>();
  readonly #dropWhenUnpinned = new WeakSet<T>();
  readonly #recent = new LRUCache<string, T>({
    maxSize: MAX_BYTES,
    // The size is capped, since an entry too large for the cache would be loaded again for every call.
    sizeCalculation: ({ bytes }) => Math.min(bytes + 2048, MAX_BYTES / 16),
  });

  /** How many calls of `clear` are under way. */
  #clearing = 0;

  /** `load` is handed the stale entry that it replaces, if there is one, and may reuse its parts. */
  constructor(load: (id: string, stale?: T) => Promise<T>) {
    this.#load = load;
  }

  peek(id: string): T | undefined {
    const entry = this.#pinned.get(id) ?? this.#recent.get(id);
    return entry?.stale ? undefined : entry;
  }

  /** Once this resolves, `peek` has the entry, unless it has been dropped again meanwhile. */
  load(id: string): Promise<void> {
    let loading = this.#loading.get(id);
    if (!loading) {
      loading = this.#load(id, this.#takeStale(id))
        .then((entry) => this.add(entry))
        .finally(() => this.#loading.delete(id));
      this.#loading.set(id, loading);
    }
    return loading;
  }

  add(entry: T): void {
    this.#pinned.delete(entry.id);
    // The LRU cache measures a value only when it is new to its key.
    this.#recent.delete(entry.id);
    if (!this.#dropWhenUnpinned.has(entry)) this.#recent.set(entry.id, entry);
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
    const entry = this.#pinned.get(id) ?? this.#recent.get(id);
    if (!entry?.stale) return;
    this.#pinned.delete(id);
    this.#recent.delete(id);
    return this.#clearing > 0 || this.#dropWhenUnpinned.has(entry) ? undefined : entry;
  }
}
