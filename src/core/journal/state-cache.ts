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

/**
 * After a write conflict the cached state is invalid, and the whole journal must be read again. To avoid repeating
 * that, this many of the next decisions check the store's head first.
 */
export const HEAD_CHECKS_AFTER_CONFLICT = 8;

/** A subject with this many versions stays cached between its tasks. A shorter one is quick to load again. */
const LONG_SUBJECT_VERSIONS = 64;

/** The cached state of journals and subjects. When other processes share the store, it is checked against the store. */
export class StateCache {
  readonly journals = new Cache((id) => this.#loadJournal(id));
  readonly subjects = new Cache<Subject>((id, stale) => this.#loadSubject(id, stale));
  /** Is called with the time that it took to read, verify and replay a journal that was not cached. */
  onRestore: ((ms: number) => void) | undefined;
  readonly #store: Store;
  readonly #keyring: Keyring;
  readonly #legacyClaims: LegacyClaims;
  #clock = 0;

  constructor(store: Store, keyring: Keyring) {
    this.#store = store;
    this.#keyring = keyring;
    this.#legacyClaims = new LegacyClaims(store, this.subjects);
  }

  subjectOf(task: Task): Subject | RetryWhen | undefined {
    const id = task.subjectId;
    if (id === undefined) return;
    return this.#legacyClaims.adopt(task, id) ?? this.subjects.peek(id) ?? new RetryWhen(this.subjects.load(id));
  }

  /** A logical clock. A read of the store that began after a request's tick is fresh enough for that request. */
  tick(): number {
    return ++this.#clock;
  }

  /** Drops a journal that has ended, since only open tasks are used often enough to be worth their memory. */
  releaseIfEnded({ id, state }: CachedJournal, { events }: JournalTransaction): void {
    const hasEnded = state.task ? state.task.ended && events.length > 0 : true;
    if (!hasEnded || state.calls.running.size > 0) return;
    this.journals.drop(id);
    const subject = state.task?.subjectId ? this.subjects.peek(state.task.subjectId) : undefined;
    if (subject && subject.version < LONG_SUBJECT_VERSIONS) this.subjects.drop(subject.id);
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
      // If this process has advanced the subject meanwhile, its own append will meet any conflict.
      const isUnchanged = subject?.version === version && !subject.pending;
      if (isUnchanged && (claim?.version ?? 0) !== version) subject.stale = true;
      await Promise.all([journal.pending, subject?.pending]);
    }
    if (journal.stale || subject?.stale) throw new Conflict();
  }

  /** If another process had appended by `askedAt`, marks the entry stale and caches a new one with its events. */
  async refresh(journal: CachedJournal, askedAt: number): Promise<void> {
    if ((journal.readAt ?? 0) > askedAt) return;
    const { id, tip: from, state, headChecksLeft } = journal;
    // This process may append while the store is being read. That append will then meet any conflict itself.
    const isUnchanged = (): boolean => journal.tip === from && !journal.pending && !journal.stale;
    const readAt = this.tick();
    const seq = (await this.#store.journals.head(id))?.seq ?? 0;
    if (!isUnchanged()) return;
    if (seq === from.seq) {
      journal.readAt = readAt;
      return;
    }

    const rows: EventRow[] = [];
    const { tip, problem } = await walkChain(this.#store, this.#keyring, id, (row) => rows.push(row), from);
    const canCatchUp = isUnchanged() && this.journals.peek(id) === journal && !problem && rows.length > 0;
    journal.stale = true;
    // Without a new entry, the next decision loads the whole journal.
    if (!canCatchUp || rows.some((row) => isErasedRow(row) || row.type === 'journal.erased')) return;
    for (const row of rows) state.apply(unseal(row), row.payload?.length ?? 0);
    this.journals.add({
      id,
      tip,
      state,
      bytes: state.bytes,
      stale: false,
      readAt,
      headChecksLeft: headChecksLeft && HEAD_CHECKS_AFTER_CONFLICT,
    });
  }

  async #loadJournal(id: string): Promise<CachedJournal> {
    const readAt = this.tick();
    const began = performance.now();
    const state = new State(id);
    const { tip, problem } = await walkChain(this.#store, this.#keyring, id, (row) => {
      if (!isErasedRow(row)) state.apply(unseal(row), row.payload?.length ?? 0);
    });
    if (problem) throw journalDamaged(id, problem);
    if (tip.seq > 0) this.onRestore?.(performance.now() - began);
    return { id, tip, state, bytes: state.bytes, stale: false, readAt };
  }

  async #loadSubject(id: string, stale?: Subject): Promise<Subject> {
    const subject = await loadSubject(this.#store, this.#keyring, id, stale?.rewind());
    if (!subject) throw journalDamaged('of another task on this subject', 'an event is missing or was edited');
    return subject;
  }
}

export function journalDamaged(id: string, problem: string): Refusal {
  return refuse('journal_damaged', `The journal ${id} does not verify: ${problem}.`, {
    hint: 'Nothing more is done on it. An operator can run `taskward audit verify` and restore a backup.',
  });
}
