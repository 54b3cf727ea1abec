import type { Journals } from '../../core/journal/journals.ts';
import type { Store } from '../../infra/store/store.ts';
import { randomHex } from '../../lib/ids.ts';

interface CacheInvalidatorDeps {
  store: Store;
  journals: Journals;
}

/** Makes every process drop its caches once any of them has removed something from the store. */
export class CacheInvalidator {
  readonly #store: Store;
  readonly #journals: Journals;
  #lastAnnouncement: string | undefined;

  constructor(deps: CacheInvalidatorDeps) {
    this.#store = deps.store;
    this.#journals = deps.journals;
  }

  async invalidateEverywhere(): Promise<void> {
    if (this.#store.shared) await this.#store.removal.announce(randomHex());
    await this.#journals.clearCaches();
  }

  async catchUp(): Promise<void> {
    const last = this.#store.shared ? await this.#store.removal.lastAnnounced() : undefined;
    if (last !== this.#lastAnnouncement) await this.#journals.clearCaches();
    this.#lastAnnouncement = last;
  }
}
