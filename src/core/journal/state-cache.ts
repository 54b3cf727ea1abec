import type { Store } from '../../infra/store/store.ts';
import type { EventRow } from '../../infra/store/tables.ts';
import type { MemoryAccount } from '../../lib/memory-account.ts';
import type { Clock } from '../../lib/runtime.ts';
import { State } from '../state/state.ts';
import { REPEAT_WINDOW_MS, Subject, type SubjectExtent } from '../state/subject.ts';
import type { Task } from '../state/task.ts';
import { applyToState, journalDamaged } from './apply-row.ts';
import { Cache } from './cache.ts';
import { isErasedRow } from './chain.ts';
import { Conflict } from './committer.ts';
import { LegacyClaims } from './legacy-claims.ts';
import { Loads } from './loads.ts';
import { type JournalSource, STOP_WALK, walkChain } from './reader.ts';
import { loadSubject } from './subjects.ts';
import { RerunAfter, type JournalTransaction, CachedJournal } from './transaction.ts';

/**
 * After a write conflict the cached state is invalid, and the whole journal must be read again. To avoid repeating
 * that, this many of the next decisions check the store's head first.
 */
export const HEAD_CHECKS_AFTER_CONFLICT = 8;
/** If other processes have appended more than this, the journal is loaded again, which needs only a page at a time. */
const MAX_CATCH_UP_BYTES = 4 * 2 ** 20;

/** A subject with fewer versions is quick to load, so it is loaded whole, and is not kept cached between its tasks. */
const LONG_SUBJECT_VERSIONS = 64;
/** Allows for the clocks of replicas that differ. */
const CLOCK_SKEW_MS = 3_600_000;

/** The cached state of journals and subjects. When other processes share the store, it is checked against the store. */
export class StateCache {
  readonly journals: Cache<CachedJournal>;
  readonly subjects: Cache<Subject>;
  readonly loads: Loads;
  /** Is called with the time that it took to read, verify and replay a journal that was not cached. */
  onRestore: ((ms: number) => void) | undefined;
  readonly #store: Store;
  readonly #source: JournalSource;
  readonly #legacyClaims: LegacyClaims;
  readonly #now: Clock;
  #clock = 0;

  constructor(source: JournalSource, account: MemoryAccount, now: Clock) {
    this.#now = now;
    this.#store = source.store;
    this.#source = source;
    this.loads = new Loads(account);
    this.journals = new Cache(account, now, (id) => this.#loadJournal(id));
    this.subjects = new Cache(account, now, (id, stale) => this.#loadSubject(id, 'recent', stale?.rewind()));
    this.#legacyClaims = new LegacyClaims(source.store, this.subjects);
  }

  subjectOf(task: Task, extent: SubjectExtent): Subject | RerunAfter | undefined {
    const id = task.subjectId;
    if (id === undefined) return;
    const found = this.#legacyClaims.adopt(task, id) ?? this.subjects.peek(id);
    if (!found) return new RerunAfter(this.subjects.load(id));
    return found instanceof RerunAfter || found.covers(extent) ? found : new RerunAfter(this.#makeWhole(found));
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
    let bytes = 0;
    const collect = (row: EventRow): unknown => {
      rows.push(row);
      bytes += row.payload?.length ?? 0;
      return bytes > MAX_CATCH_UP_BYTES && STOP_WALK;
    };
    const { tip, problem } = await walkChain(this.#source, id, collect, from);
    const isWhole = !problem && rows.length > 0 && tip.seq >= seq;
    const canCatchUp = isWhole && isUnchanged() && this.journals.peek(id) === journal;
    journal.stale = true;
    // Without a new entry, the next decision loads the whole journal.
    if (!canCatchUp || rows.some((row) => isErasedRow(row) || row.type === 'journal.erased')) return;
    for (const row of rows) applyToState(state, row);
    const caughtUp = new CachedJournal(state, tip, readAt);
    caughtUp.headChecksLeft = headChecksLeft && HEAD_CHECKS_AFTER_CONFLICT;
    this.journals.add(caughtUp);
  }

  #loadJournal(id: string): Promise<CachedJournal> {
    return this.loads.run(`The state of ${id}`, async (reportBytes) => {
      const readAt = this.tick();
      const began = performance.now();
      const state = new State(id);
      const { tip, problem } = await walkChain(this.#source, id, (row) => {
        if (!isErasedRow(row)) applyToState(state, row);
        reportBytes(state.bytes);
      });
      if (problem) throw journalDamaged(id, problem);
      if (tip.seq > 0) this.onRestore?.(performance.now() - began);
      return new CachedJournal(state, tip, readAt);
    });
  }

  /** Replaces a cached subject that holds only its recent writes. */
  async #makeWhole(recent: Subject): Promise<void> {
    // Appends that are still queued on a stale subject fail, so those so far are let through first.
    await Promise.allSettled([recent.pending]);
    if (this.subjects.peek(recent.id) !== recent) return;
    recent.stale = true;
    await this.subjects.load(recent.id, async (id) => {
      await Promise.allSettled([recent.pending]);
      return this.#loadSubject(id, 'whole');
    });
  }

  async #loadSubject(id: string, extent: SubjectExtent, known?: Subject): Promise<Subject> {
    const last = known ? undefined : ((await this.#store.journals.lastClaim(id))?.version ?? 0);
    if (last === 0) return new Subject(id);
    const skip = async (): Promise<number> =>
      extent === 'whole' || (last ?? Infinity) < LONG_SUBJECT_VERSIONS
        ? 0
        : this.#store.subjects.lastSettledVersion(id, this.#now() - REPEAT_WINDOW_MS - CLOCK_SKEW_MS);
    const subject = await this.loads.run('The writes on this subject', (report) =>
      loadSubject(this.#source, id, skip, report, known),
    );
    if (!subject) throw journalDamaged('of another task on this subject', 'an event is missing or was edited');
    return subject;
  }
}
