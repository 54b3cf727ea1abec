import type { Core } from '../../core.ts';
import { randomHex } from '../../lib/ids.ts';

/** Has every process drop what it has cached once one of them has taken something out of the store. */
export class Caches {
  readonly #core: Core;
  #heard: string | undefined;

  constructor(core: Core) {
    this.#core = core;
  }

  async dropEverywhere(): Promise<void> {
    const { store, journals } = this.#core;
    if (store.shared) await store.removal.announce(randomHex());
    await journals.forget();
  }

  async catchUp(): Promise<void> {
    const { store, journals } = this.#core;
    const last = store.shared ? await store.removal.lastAnnounced() : undefined;
    if (last !== this.#heard) await journals.forget();
    this.#heard = last;
  }
}
