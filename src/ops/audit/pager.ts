import { LRUCache } from 'lru-cache';
import type { ChainTip } from '../../core/journal/chain.ts';
import { STOP_WALK, walkChain } from '../../core/journal/reader.ts';
import { NO_EVENTS } from '../../core/journal/verify.ts';
import { isMaskingContext } from '../../core/state/event-table.ts';
import type { Keyring } from '../../infra/store/signing/keyring.ts';
import type { Store } from '../../infra/store/store.ts';
import type { EventRow } from '../../infra/store/tables.ts';

const PAGE_BYTES = 64 * 2 ** 20;
/** For how long later pages may rely on one verification of the whole hash chain. */
const VERIFIED_FOR_MS = 60_000;

export interface JournalPage {
  rows: EventRow[];
  /** The events on other pages that the masker needs in order to mask this one. */
  maskingContext: EventRow[];
  problem?: string;
  more: boolean;
}

/** Where a page ended. */
interface Bookmark {
  tip: ChainTip;
  maskingContext: Map<number, EventRow>;
  verifiedAt: number;
}

/**
 * Reads journals a page at a time. A first page verifies the whole chain. The next goes on from where that one ended and
 * verifies its own events, so that reading a long journal through takes linear time.
 */
export class JournalPager {
  readonly #store: Store;
  readonly #keyring: Keyring;
  readonly #bookmarks = new LRUCache<string, Bookmark>({
    maxSize: 32 * 2 ** 20,
    sizeCalculation: ({ maskingContext }) =>
      [...maskingContext.values()].reduce((sum, row) => sum + 500 + (row.payload?.length ?? 0), 5000),
  });

  constructor(store: Store, keyring: Keyring) {
    this.#store = store;
    this.#keyring = keyring;
  }

  clearCache(): void {
    this.#bookmarks.clear();
  }

  async read(id: string, after: number, limit: number): Promise<JournalPage> {
    const bookmark = this.#bookmarks.get(`${id} ${after}`);
    const from = bookmark && performance.now() - bookmark.verifiedAt < VERIFIED_FOR_MS ? bookmark : undefined;
    const { verifiedAt = performance.now(), maskingContext = new Map<number, EventRow>() } = from ?? {};
    const rows: EventRow[] = [];
    let bytes = 0;
    let end = from?.tip;
    const visit = (row: EventRow, tip: ChainTip): unknown => {
      if (isMaskingContext(row.type)) maskingContext.set(row.seq, row);
      if (rows.length === limit || bytes > PAGE_BYTES) return from && STOP_WALK;
      if (row.seq >= after) end = tip;
      if (row.seq <= after) return;
      rows.push(row);
      bytes += row.payload?.length ?? 0;
    };
    const { tip, problem = tip.seq === 0 ? NO_EVENTS : undefined } = await walkChain(
      this.#store,
      this.#keyring,
      id,
      visit,
      from?.tip,
    );
    const shown = problem ? await this.#store.journals.events(id, after, limit) : rows;
    if (end && !problem) this.#bookmarks.set(`${id} ${end.seq}`, { tip: end, maskingContext, verifiedAt });
    const last = shown.at(-1)?.seq ?? Infinity;
    return {
      rows: shown,
      maskingContext: [...maskingContext.values()].filter(({ seq }) => seq <= after || seq > last),
      problem,
      more: problem ? shown.length === limit : last < tip.seq,
    };
  }
}
