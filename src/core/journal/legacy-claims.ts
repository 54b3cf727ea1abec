import { LRUCache } from 'lru-cache';
import type { Store } from '../../infra/store/store.ts';
import { subjectValue, exactSubjectId } from '../../infra/store/subject-ids.ts';
import { likelySpellings } from '../../lib/comparable.ts';
import type { Subject } from '../state/subject.ts';
import type { Task } from '../state/task.ts';
import type { Cache } from './cache.ts';
import { RerunAfter } from './transaction.ts';

/**
 * 0.1.0 named a subject by a digest of its exact spelling. If only erased users gave that spelling, the migration
 * cannot tell which subject those claims belong to, so they are looked for when a task names a subject. A store that
 * 0.1.0 did not write has none.
 */
export class LegacyClaims {
  readonly #store: Store;
  readonly #subjects: Cache<Subject>;
  readonly #searched = new LRUCache<string, true>({ max: 10_000 });
  #exist: boolean | undefined;

  constructor(store: Store, subjects: Cache<Subject>) {
    this.#store = store;
    this.#subjects = subjects;
  }

  /** Moves the claims under the task's spelling, and under similar ones, to the subject `id`. It does so only once. */
  adopt({ opened: { subject_field: field }, step }: Task, id: string): RerunAfter | undefined {
    if (this.#exist === false) return;
    if (!this.#exist) return new RerunAfter(this.#findOutIfAnyExist());
    const value = subjectValue(field, step.context);
    const exact = exactSubjectId(field, value);
    if (this.#searched.get(exact)) return;
    const names = likelySpellings(value).map((spelling) => exactSubjectId(field, spelling));
    return new RerunAfter(this.#moveClaims(id, names).then(() => this.#searched.set(exact, true)));
  }

  async #findOutIfAnyExist(): Promise<void> {
    this.#exist = await this.#store.subjects.hasUnmergedClaims();
  }

  async #moveClaims(id: string, names: string[]): Promise<void> {
    const others = names.filter((name) => name !== id);
    if (others.length === 0) return;
    await this.#store.subjects.adopt(id, others);
    this.#subjects.drop(id);
  }
}
