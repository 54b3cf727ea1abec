/**
 * A `Map` for entries that are added and deleted with every request, which does not delay their garbage collection.
 *
 * When a `Map` or `Set` outgrows its hash table, V8 links the old table to the new one. Once one table is in the old
 * generation, all the later ones survive minor collections, and so does everything that they ever held, which is a
 * whole request each time. Here the tables hold only a box, which is emptied on deletion.
 */
export class InFlightMap<V extends object, K extends string | number | bigint = number> {
  readonly #boxes = new Map<K, { value: V | undefined }>();
  #lastKey = 0;

  get size(): number {
    return this.#boxes.size;
  }

  get(key: K): V | undefined {
    return this.#boxes.get(key)?.value;
  }

  set(key: K, value: V): void {
    this.#boxes.set(key, { value });
  }

  /** Adds a value that has no key of its own, and returns the key to delete it by. */
  add(this: InFlightMap<V>, value: V): number {
    this.set(++this.#lastKey, value);
    return this.#lastKey;
  }

  delete(key: K): void {
    const box = this.#boxes.get(key);
    if (box) box.value = undefined;
    this.#boxes.delete(key);
  }

  keys(): K[] {
    return [...this.#boxes.keys()];
  }

  values(): V[] {
    return Array.from(this.#boxes.values(), ({ value }) => value as V);
  }
}
