import type { Keyring } from '../../infra/store/signing/keyring.ts';
import type { Store } from '../../infra/store/store.ts';
import type { EventRow } from '../../infra/store/tables.ts';
import { type Refusal, refuse } from '../../lib/refusal.ts';
import { State } from '../state/state.ts';
import type { Subject } from '../state/subject.ts';
import type { Task } from '../state/task.ts';
import { Cache } from './cache.ts';
import { isErasedRow, unseal } from './chain.ts';
import { Conflict } from './committer.ts';
import { LegacyClaims } from './legacy-claims.ts';
import { walkChain } from './reader.ts';
import { loadSubject } from './subjects.ts';
import { RetryWhen, type JournalTransaction, type CachedJournal } from './transaction.ts';

/** An append that is overtaken spoils the fold, which must then be read whole. So the next few decisions look first. */
export const LOOKS = 8;

/** Journals and subjects in memory: read from the store, and held against it when other processes write there too. */
export class StateCache {
  readonly journals = new Cache((id) => this.#loadJournal(id));
  readonly subjects = new Cache((id) => this.#loadSubject(id));
  /** Told how long it took to read, verify and fold a journal that was not in memory. */
  onRestore: ((ms: number) => void) | undefined;
  readonly #store: Store;
  readonly #keyring: Keyring;
  readonly #strays: LegacyClaims;
  #moment = 0;

  constructor(store: Store, keyring: Keyring) {
    this.#store = store;
    this.#keyring = keyring;
    this.#strays = new LegacyClaims(store, this.subjects);
  }

  subjectOf(task: Task): Subject | RetryWhen | undefined {
    const id = task.subjectId;
    if (id === undefined) return;
    return this.#strays.gather(task, id) ?? this.subjects.peek(id) ?? new RetryWhen(this.subjects.load(id));
  }

  /** Orders questions and readings. A reading that began after a question was asked is fresh enough to answer it. */
  moment(): number {
    return ++this.#moment;
  }

  /** Only open tasks come back often enough to be worth their memory. */
  release({ id, state }: CachedJournal, { events }: JournalTransaction): void {
    const hasEnded = state.task ? state.task.ended && events.length > 0 : true;
    if (!hasEnded || state.calls.running.size > 0) return;
    this.journals.drop(id);
    if (state.task?.subjectId) this.subjects.drop(state.task.subjectId);
  }

  /** Throws `Conflict` unless what a decision saw is what the store holds. */
  async confirm(journal: CachedJournal, { subject }: JournalTransaction, askedAt: number): Promise<void> {
    await Promise.all([journal.pending, subject?.pending]);
    if (this.#store.shared) {
      const version = subject?.version ?? 0;
      const [, claim] = await Promise.all([
        this.refresh(journal, askedAt),
        subject && this.#store.journals.lastClaim(subject.id),
      ]);
      if (subject?.version === version && !subject.pending && (claim?.version ?? 0) !== version) subject.stale = true;
      await Promise.all([journal.pending, subject?.pending]);
    }
    if (journal.stale || subject?.stale) throw new Conflict();
  }

  /** If other processes had appended by `askedAt`, makes the entry stale and caches one that has their events. */
  async refresh(journal: CachedJournal, askedAt: number): Promise<void> {
    if ((journal.readAt ?? 0) > askedAt) return;
    const { id, tip: from, state, looks } = journal;
    // This process may append while the store is being asked, and then its own append settles the matter.
    const isUnmoved = (): boolean => journal.tip === from && !journal.pending && !journal.stale;
    const readAt = this.moment();
    const seq = (await this.#store.journals.head(id))?.seq ?? 0;
    if (!isUnmoved()) return;
    if (seq === from.seq) return void (journal.readAt = readAt);

    const rows: EventRow[] = [];
    const { tip, problem } = await walkChain(this.#store, this.#keyring, id, (row) => rows.push(row), from);
    const canGoOn = isUnmoved() && this.journals.peek(id) === journal && !problem && rows.length > 0;
    journal.stale = true;
    if (!canGoOn || rows.some((row) => isErasedRow(row) || row.type === 'journal.erased')) return;
    for (const row of rows) state.apply(unseal(row), row.payload?.length ?? 0);
    this.journals.add({ id, tip, state, bytes: state.bytes, stale: false, readAt, looks: looks && LOOKS });
  }

  async #loadJournal(id: string): Promise<CachedJournal> {
    const readAt = this.moment();
    const began = performance.now();
    const state = new State(id);
    const { tip, problem } = await walkChain(this.#store, this.#keyring, id, (row) => {
      if (!isErasedRow(row)) state.apply(unseal(row), row.payload?.length ?? 0);
    });
    if (problem) throw journalDamaged(id, problem);
    if (tip.seq > 0) this.onRestore?.(performance.now() - began);
    return { id, tip, state, bytes: state.bytes, stale: false, readAt };
  }

  async #loadSubject(id: string): Promise<Subject> {
    const subject = await loadSubject(this.#store, this.#keyring, id);
    if (!subject) throw journalDamaged('of another task on this subject', 'an event is missing or was edited');
    return subject;
  }
}

export function journalDamaged(id: string, problem: string): Refusal {
  return refuse('journal_damaged', `The journal ${id} does not verify: ${problem}.`, {
    hint: 'Nothing more is done on it. An operator can run `taskward audit verify` and restore a backup.',
  });
}
