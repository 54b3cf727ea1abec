import { LRUCache } from 'lru-cache';
import type { Store } from '../../infra/store/store.ts';
import { subjectValue, exactSubjectId } from '../../infra/store/subject-ids.ts';
import { likelySpellings } from '../../lib/comparable.ts';
import type { Subject } from '../state/subject.ts';
import type { Task } from '../state/task.ts';
import type { Cache } from './cache.ts';
import { RetryWhen } from './transaction.ts';

/**
 * 0.1.0 named a subject by a digest of its exact spelling. Where only erased users gave that spelling, the upgrade
 * cannot tell whose claims those are, so they are looked for when a task names a subject. Other stores have none.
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

  /** Gives the subject `id` the claims under the task's spelling and those like it, unless that has been done. */
  gather({ opened: { subject_field: field }, step }: Task, id: string): RetryWhen | undefined {
    if (this.#exist === false) return;
    if (!this.#exist)
      return new RetryWhen(this.#store.subjects.hasUnmergedClaims().then((exist) => (this.#exist = exist)));
    const value = subjectValue(field, step.context);
    const exact = exactSubjectId(field, value);
    if (this.#searched.get(exact)) return;
    const names = likelySpellings(value).map((spelling) => exactSubjectId(field, spelling));
    return new RetryWhen(this.#adopt(id, names).then(() => this.#searched.set(exact, true)));
  }

  async #adopt(id: string, names: string[]): Promise<void> {
    const others = names.filter((name) => name !== id);
    if (others.length === 0) return;
    await this.#store.subjects.adopt(id, others);
    this.#subjects.drop(id);
  }
}
