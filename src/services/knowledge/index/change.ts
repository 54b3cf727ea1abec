import type { KnowledgeAdapter } from '../../../infra/store/knowledge/adapters.ts';
import type { IndexSnapshot } from '../../../infra/store/knowledge/snapshot.ts';
import type { PassageRow } from '../../../infra/store/knowledge/tables.ts';
import type { IndexWrites } from '../../../infra/store/knowledge/writes.ts';
import { addTo } from '../../../lib/group-by.ts';
import { BLOCK_SIZE, blockOf, entryOf, idIn, pack, unpack } from './postings.ts';
import { sketchOf } from './sketches.ts';

export interface NewPassage extends Omit<PassageRow, 'id' | 'terms'> {
  counts: Map<string, number>;
  labels: string[];
  embedded?: { model: string; vector: Float32Array };
}

/** Works out the rows that take some passages out of the index and put others in. */
export class PassageChange {
  readonly #writes: IndexWrites;
  readonly #adapter: KnowledgeAdapter;
  readonly #lengths: Uint16Array;
  /** The entries to add, by block and term. A posting list that only loses entries is here too, empty. */
  readonly #additions = new Map<number, Map<string, number[]>>();
  readonly #removed = new Set<number>();
  #lastId = -1;

  /** `lengths` must have room for every passage that is added. */
  constructor(writes: IndexWrites, adapter: KnowledgeAdapter, lengths: Uint16Array, removed: PassageRow[]) {
    this.#writes = writes;
    this.#adapter = adapter;
    this.#lengths = lengths;
    for (const { id, terms } of removed) {
      this.#removed.add(id);
      lengths[id] = 0;
      const lists = this.#listsOf(id);
      for (const term of terms.split(' ')) lists.set(term, []);
    }
  }

  add({ counts, labels, embedded, ...row }: NewPassage): void {
    // An id is free if its length is 0.
    const id = this.#lengths.indexOf(0, this.#lastId + 1);
    this.#lastId = id;
    const terms = [...counts.keys(), ...new Set(labels)];
    const lists = this.#listsOf(id);
    for (const term of terms) addTo(lists, term, entryOf(id, counts.get(term) ?? 1));
    this.#lengths[id] = [...counts.values()].reduce((sum, count) => sum + count, 0) || 1;
    this.#writes.put('knowledge_passages', { id, ...row, terms: terms.join(' ') });
    if (embedded) {
      this.#writes.put('knowledge_sketches', {
        id,
        model: embedded.model,
        bits: sketchOf(embedded.vector),
      });
      this.#writes.put('knowledge_vectors', { id, vector: this.#adapter.toVector(embedded.vector) });
    } else if (this.#removed.has(id)) this.#removeVector(id);
  }

  async finish(snapshot: IndexSnapshot): Promise<void> {
    for (const id of this.#removed) {
      if (this.#lengths[id]) continue;
      this.#writes.remove('knowledge_passages', { id });
      this.#removeVector(id);
    }
    for (const [block, lists] of this.#additions) {
      const stored = await snapshot.postings([block], [...lists.keys()]);
      const before = new Map(stored.map(({ term, entries }) => [term, entries]));
      for (const [term, entries] of lists) {
        const old = before.get(term);
        for (const entry of old ? unpack(old) : []) if (!this.#removed.has(idIn(block, entry))) entries.push(entry);
        if (entries.length > 0) this.#writes.put('knowledge_postings', { block, term, entries: pack(entries) });
        else this.#writes.remove('knowledge_postings', { block, term });
      }
      const lengths = pack(this.#lengths.subarray(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE));
      this.#writes.put('knowledge_blocks', { block, lengths, revision: this.#writes.revision });
    }
  }

  #removeVector(id: number): void {
    this.#writes.remove('knowledge_sketches', { id });
    this.#writes.remove('knowledge_vectors', { id });
  }

  #listsOf(id: number): Map<string, number[]> {
    const lists = this.#additions.get(blockOf(id)) ?? new Map<string, number[]>();
    this.#additions.set(blockOf(id), lists);
    return lists;
  }
}
