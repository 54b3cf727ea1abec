import type { Journals } from '../../core/journal/journals.ts';
import type { Store } from '../../infra/store/store.ts';
import { randomHex } from '../../lib/ids.ts';

interface CacheInvalidatorDeps {
  store: Store;
  journals: Journals;
}

/** Has every process drop what it has cached once one of them has taken something out of the store. */
export class CacheInvalidator {
  readonly #store: Store;
  readonly #journals: Journals;
  #heard: string | undefined;

  constructor(deps: CacheInvalidatorDeps) {
    this.#store = deps.store;
    this.#journals = deps.journals;
  }

  async invalidateEverywhere(): Promise<void> {
    if (this.#store.shared) await this.#store.removal.announce(randomHex());
    await this.#journals.forget();
  }

  async catchUp(): Promise<void> {
    const last = this.#store.shared ? await this.#store.removal.lastAnnounced() : undefined;
    if (last !== this.#heard) await this.#journals.forget();
    this.#heard = last;
  }
}
