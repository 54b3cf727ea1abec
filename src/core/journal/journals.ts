import type { Change } from '../../infra/store/changes.ts';
import type { Keyring } from '../../infra/store/signing/keyring.ts';
import type { Store } from '../../infra/store/store.ts';
import type { EventRow } from '../../infra/store/tables.ts';
import { randomHex } from '../../lib/ids.ts';
import type { MemoryAccount } from '../../lib/memory-account.ts';
import { sizeOf } from '../../lib/memory-size.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import type { Runtime } from '../../lib/runtime.ts';
import type { Call } from '../state/calls.ts';
import type { Cause, JournalEvent } from '../state/events.ts';
import { derivedRows } from '../state/rows.ts';
import { State } from '../state/state.ts';
import { journalDamaged } from './apply-row.ts';
import { Holds } from './cache.ts';
import { EMPTY_TIP, payloadIsIntact, unseal } from './chain.ts';
import { Committer, Conflict } from './committer.ts';
import { journalTooLarge } from './loads.ts';
import type { EventPages } from './pages.ts';
import type { JournalSource } from './reader.ts';
import { StateCache, HEAD_CHECKS_AFTER_CONFLICT } from './state-cache.ts';
import { RerunAfter, JournalTransaction, CachedJournal } from './transaction.ts';

/** Reads a journal's state, may record events, and returns or throws. It is synchronous, so the state holds still. */
export type JournalDecision<T> = (tx: JournalTransaction) => T | RerunAfter;

/** Is called with events that this process has stored. `state` may already include later ones. */
export type CommitListener = (events: JournalEvent[], state: State, cause: Cause) => void;

/** The cause of what Taskward does by itself. */
export function bySystem(): Cause {
  return { actor: 'system', traceId: randomHex() };
}

/** The only way to read or extend a journal. */
export class Journals {
  readonly #runtime: Runtime;
  readonly #store: Store;
  readonly #keyring: Keyring;
  readonly #pages: EventPages;
  readonly #account: MemoryAccount;
  readonly #committer: Committer;
  readonly #cache: StateCache;
  readonly #listeners = new Set<CommitListener>();
  readonly #clearListeners: (() => void)[] = [];
  readonly #derivers: ((events: JournalEvent[], state: State) => Change[])[] = [];

  constructor(runtime: Runtime, source: JournalSource, account: MemoryAccount) {
    this.#runtime = runtime;
    this.#store = source.store;
    this.#keyring = source.keyring;
    this.#pages = source.pages;
    this.#account = account;
    this.#committer = new Committer(source.store);
    this.#cache = new StateCache(source, account, runtime.clock);
  }

  /**
   * Runs a decision on a journal and stores what it recorded, under optimistic concurrency: if another writer appended
   * first, the decision runs again on the newer state. It also runs again if it returns a `RerunAfter`. The caller gets
   * its answer, or what it threw, only once all the state that it saw is known to be in the store.
   */
  async decide<T>(id: string, cause: Cause, decision: JournalDecision<T>): Promise<T> {
    const cache = this.#cache;
    const holds = new Holds();
    let askedAt = cache.tick();
    let wasInvalidated = false;
    let hasCheckedHead = false;
    try {
      for (;;) {
        const journal = cache.journals.peek(id);
        if (!journal) {
          holds.add(cache.journals, id);
          await cache.journals.load(id);
          continue;
        }
        if (journal.headChecksLeft && !hasCheckedHead && !journal.pending) {
          hasCheckedHead = true;
          journal.headChecksLeft--;
          await cache.refresh(journal, askedAt);
          continue;
        }
        if (wasInvalidated) journal.headChecksLeft = HEAD_CHECKS_AFTER_CONFLICT;
        try {
          const answer = await this.#runOnce(journal, cause, decision, askedAt, holds);
          if (!(answer instanceof RerunAfter)) return answer;
          askedAt = cache.tick();
        } catch (error) {
          if (!(error instanceof Conflict)) throw error;
          wasInvalidated = this.#store.shared && !cache.journals.peek(id);
        }
      }
    } finally {
      holds.release();
    }
  }

  /** A decision that records nothing. */
  read<T>(id: string, view: (state: State, now: number) => T): Promise<T> {
    return this.decide(id, { actor: 'system', traceId: '' }, ({ state, now }) => view(state, now));
  }

  /** The state that this process has of a journal, if any. Other processes may have added to it. */
  cached(id: string): State | undefined {
    return this.#cache.journals.peek(id)?.state;
  }

  /** Stores rows that depend on no journal's state, in order with the appends. */
  storeRows(changes: Change[]): Promise<void> {
    return this.#committer.commit({ journalId: '', tip: EMPTY_TIP, changes, bytes: 0, dependsOn: [] });
  }

  /** Caches an empty journal under a newly generated id, so that the first `decide` need not read the store. */
  expectNew(id: string): void {
    this.#cache.journals.add(new CachedJournal(new State(id), EMPTY_TIP));
  }

  /** Frees the memory of a journal that will not be needed soon. */
  release(id: string): void {
    this.#cache.journals.drop(id);
  }

  /** Reads one event from the store, for data that the state does not keep in memory. */
  async event(id: string, seq: number): Promise<JournalEvent> {
    return unseal(await this.#row(id, seq));
  }

  /** Reads the results of these calls into their state, where they count as cached until that is evicted. */
  loadResults(calls: Call[]): Promise<void> {
    const what = 'The earlier results that this request needs';
    return this.#cache.loads.run(what, async (reportBytes) => {
      for (const call of calls) {
        const { end, keptIn } = call;
        if (!end || call.result) continue;
        const row = await this.#row(call.journalId, end.seq);
        if (keptIn.loadedBytes > this.#account.limit / 2) throw journalTooLarge(what);
        const event = unseal(row);
        // A rule keeps a second copy, which it has parsed from the result's text.
        const bytes = sizeOf(event.data) * 2;
        if (event.type === 'call.finished' && call.end === end) keptIn.loadResult(call, event.data.result, bytes);
        reportBytes(keptIn.loadedBytes);
      }
    });
  }

  /** Registers a projection. The rows that it makes of an append's events are stored in the same transaction. */
  deriveRows(derive: (events: JournalEvent[], state: State) => Change[]): void {
    this.#derivers.push(derive);
  }

  onCommit(listener: CommitListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  onRestore(listener: StateCache['onRestore']): void {
    this.#cache.onRestore = listener;
  }

  /** Registers another cache of what journals hold, so that `clearCaches` empties it too. */
  onClearCaches(drop: () => void): void {
    this.#clearListeners.push(drop);
  }

  /** Must be called after data has been erased or removed from the store. */
  async clearCaches(): Promise<void> {
    await Promise.all([this.#cache.journals.clear(), this.#cache.subjects.clear()]);
    for (const drop of this.#clearListeners) drop();
  }

  get backlog(): number {
    return this.#committer.backlog;
  }

  /** Resolves when the appends that are pending now have ended. */
  flushed(): Promise<void> {
    return this.#committer.flushed();
  }

  /** Resolves when no append is pending. */
  idle(): Promise<void> {
    return this.#committer.idle();
  }

  async #row(id: string, seq: number): Promise<EventRow> {
    // The cached state may be ahead of the store, so the event may not be there yet.
    await this.#cache.journals.peek(id)?.pending;
    const row = await this.#pages.one(id, seq);
    if (!row || !payloadIsIntact(row)) throw journalDamaged(id, `event ${seq} is missing or was edited`);
    return row;
  }

  /** Runs a decision in a new transaction. Throws `Conflict` if the state that it saw was out of date. */
  async #runOnce<T>(
    journal: CachedJournal,
    cause: Cause,
    decision: JournalDecision<T>,
    askedAt: number,
    holds: Holds,
  ): Promise<T | RerunAfter> {
    const tx = new JournalTransaction(journal, cause, this.#runtime.clock(), this.#keyring, this.#cache);
    let answer: T | RerunAfter;
    try {
      requireLease(journal.state, cause);
      answer = decision(tx);
    } catch (error) {
      // A refusal depends on the state as an answer does, and may have recorded events of its own.
      await this.#commit(journal, tx, askedAt);
      throw error;
    }
    if (answer instanceof RerunAfter) {
      holds.add(this.#cache.journals, journal.id);
      holds.add(this.#cache.subjects, journal.state.task?.subjectId);
      await this.#waitToRetry(journal, tx, answer);
    } else await this.#commit(journal, tx, askedAt);
    return answer;
  }

  /** An append proves that the state was current. A transaction that changed nothing has to confirm that instead. */
  async #commit(journal: CachedJournal, tx: JournalTransaction, askedAt: number): Promise<void> {
    if (tx.changes.length > 0) await this.#append(journal, tx);
    else await this.#cache.confirm(journal, tx, askedAt);
    this.#cache.releaseIfEnded(journal, tx);
  }

  /** Stores what the decision has recorded so far, and waits for what it needs. */
  async #waitToRetry(journal: CachedJournal, tx: JournalTransaction, retry: RerunAfter): Promise<void> {
    const stored = tx.changes.length > 0 ? this.#append(journal, tx) : undefined;
    const [signal] = await Promise.all([retry.ready, stored]);
    if (signal === 'refresh') await this.#cache.confirm(journal, tx, this.#cache.tick());
  }

  async #append(journal: CachedJournal, tx: JournalTransaction): Promise<void> {
    const { events, changes, bytes, syncsLater, cause, subject } = tx;
    const { id, tip, state } = journal;
    // Only a new event proves where the journal ends, so rows alone must not write its head.
    if (events.length > 0)
      changes.push({ table: 'heads', put: { journal_id: id, seq: tip.seq, signature: tip.signature } });
    let error: Error | undefined;
    try {
      changes.push(...derivedRows(state, events));
      for (const derive of this.#derivers) changes.push(...derive(events, state));
    } catch (thrown) {
      error = thrown as Error;
    }
    const dependsOn = subject ? [journal, subject] : [journal];
    const append = this.#committer.commit({ journalId: id, tip, changes, bytes, syncsLater, dependsOn, error });
    this.#cache.journals.pin(journal, append);
    if (subject) this.#cache.subjects.pin(subject, append);
    const version = subject?.version ?? 0;
    await append;
    subject?.markStored(version, tip.mac);
    this.#notify(events, state, cause);
  }

  #notify(events: JournalEvent[], state: State, cause: Cause): void {
    for (const listener of this.#listeners) {
      try {
        listener(events, state, cause);
      } catch (error) {
        this.#runtime.log.error({ err: error }, 'A listener failed after a commit. The events are stored.');
      }
    }
  }
}

/**
 * The lease's epoch is a fencing token. Checking it against the cached state is enough, since the store refuses an
 * append that has missed any event, and so one that has missed a change of epoch.
 */
function requireLease(state: State, { lease }: Cause): void {
  if (lease && !state.runs.holds(lease))
    throw refuse('lease_lost', 'This run has been stopped, or another runner has taken it over.');
}

/** A `catch` handler for work on many journals, which must go on past one that does not verify or is too large. */
export function skipIfDamaged(error: unknown): undefined {
  const code = error instanceof Refusal && error.code;
  if (code !== 'journal_damaged' && code !== 'journal_too_large') throw error;
}
