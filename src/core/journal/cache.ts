import { LRUCache } from 'lru-cache';
import type { Cached } from './committer.ts';

const MAX_BYTES = 128 * 2 ** 20;

export interface CacheEntry extends Cached {
  id: string;
  /** Roughly the memory that it holds. */
  bytes: number;
  /** The newest append that is on its way to the store. */
  pending?: Promise<void>;
}

/** At most one live copy of each entry: one is loaded only once, and never dropped while it is ahead of the store. */
export class Cache<T extends CacheEntry> {
  readonly #load: (id: string) => Promise<T>;
  readonly #loading = new Map<string, Promise<void>>();
  readonly #ahead = new Map<string, T>();
  readonly #unwanted = new WeakSet<T>();
  readonly #recent = new LRUCache<string, T>({
    maxSize: MAX_BYTES,
    // An entry that outgrew the cache would be loaded again for every call.
    sizeCalculation: ({ bytes }) => Math.min(bytes + 2048, MAX_BYTES / 16),
  });

  constructor(load: (id: string) => Promise<T>) {
    this.#load = load;
  }

  peek(id: string): T | undefined {
    const entry = this.#ahead.get(id) ?? this.#recent.get(id);
    return entry?.stale ? undefined : entry;
  }

  /** Once this resolves, `peek` has the entry, unless it has been dropped again meanwhile. */
  load(id: string): Promise<void> {
    let loading = this.#loading.get(id);
    if (!loading) {
      loading = this.#load(id)
        .then((entry) => this.add(entry))
        .finally(() => this.#loading.delete(id));
      this.#loading.set(id, loading);
    }
    return loading;
  }

  add(entry: T): void {
    this.#ahead.delete(entry.id);
    // The cache weighs a value only when it is new to its key.
    this.#recent.delete(entry.id);
    if (!this.#unwanted.has(entry)) this.#recent.set(entry.id, entry);
  }

  drop(id: string): void {
    this.#recent.delete(id);
  }

  /** Drops what is cached now: an entry that is being loaded or is ahead of the store, as soon as that is over. */
  async clear(): Promise<void> {
    await Promise.allSettled(this.#loading.values());
    for (const entry of this.#ahead.values()) this.#unwanted.add(entry);
    this.#recent.clear();
  }

  /** Keeps an entry while an append of it is on its way. */
  pin(entry: T, append: Promise<void>): void {
    entry.pending = append;
    this.#ahead.set(entry.id, entry);
    const unpin = (): void => {
      if (entry.pending !== append) return;
      entry.pending = undefined;
      if (this.#ahead.get(entry.id) === entry) this.add(entry);
    };
    append.then(unpin, unpin);
  }
}
