export function addTo<K, V>(groups: Map<K, V[]>, key: K, value: V): void {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

/** Groups a list that only grows. It catches up when it is asked, so one that nobody asks costs nothing. */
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
    for (let value; (value = this.#list[this.#seen]) !== undefined; this.#seen++)
      addTo(this.#groups, this.#keyOf(value), value);
    return this.#groups.get(key) ?? [];
  }
}
