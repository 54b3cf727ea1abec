/**
 * A `Map` for what comes and goes with every request.
 *
 * V8 links each table that a `Map` or `Set` has used up to its successor. Once one of them is in the old generation, all
 * the later ones survive minor collections, and so does everything that they ever held: a whole request, each time.
 * Here the tables hold only a box, which is emptied on deletion.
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

  /** For a value with no key of its own. Gives the one to delete it by. */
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
