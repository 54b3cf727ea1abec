export function addTo<K, V>(groups: Map<K, V[]>, key: K, value: V): void {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

/** Groups a growing list by key. New items are grouped at the next `get`, so it costs nothing until it is read. */
export class LazyGroups<V> {
  readonly #list: readonly V[];
  readonly #keyOf: (value: V) => string;
  #groups: Map<string, V[]> | undefined;
  #seen = 0;

  constructor(list: readonly V[], keyOf: (value: V) => string) {
    this.#list = list;
    this.#keyOf = keyOf;
  }

  get(key: string): readonly V[] {
    this.#groups ??= new Map();
    while (this.#seen < this.#list.length) {
      const value = this.#list[this.#seen] as V;
      addTo(this.#groups, this.#keyOf(value), value);
      this.#seen++;
    }
    return this.#groups.get(key) ?? [];
  }

  /** Forgets the items from `length` on. It must be called before the list is cut to that length. */
  truncate(length: number): void {
    while (this.#seen > length) this.#groups?.get(this.#keyOf(this.#list[--this.#seen] as V))?.pop();
  }
}
