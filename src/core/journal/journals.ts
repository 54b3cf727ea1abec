import type { Change } from '../../infra/store/changes.ts';
import type { Keyring } from '../../infra/store/signing/keyring.ts';
import type { Store } from '../../infra/store/store.ts';
import { randomHex } from '../../lib/ids.ts';
import { Refusal, refuse } from '../../lib/refusal.ts';
import type { Runtime } from '../../lib/runtime.ts';
import type { Cause, JournalEvent } from '../state/events.ts';
import { derivedRows } from '../state/rows.ts';
import { State } from '../state/state.ts';
import { EMPTY_TIP, payloadIsIntact, unseal } from './chain.ts';
import { Committer, Conflict } from './committer.ts';
import { journalDamaged, StateCache, LOOKS } from './state-cache.ts';
import { RetryWhen, JournalTransaction, type CachedJournal } from './transaction.ts';

/** Looks at a journal, may record events, and answers or throws. It is synchronous, so nothing changes under it. */
export type JournalDecision<T> = (tx: JournalTransaction) => T | RetryWhen;

/** Told of events that this process has stored. `state` may already be further on. */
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
  readonly #committer: Committer;
  readonly #folds: StateCache;
  readonly #listeners = new Set<CommitListener>();
  readonly #forgetters: (() => void)[] = [];
  readonly #derivers: ((events: JournalEvent[], state: State) => Change[])[] = [];

  constructor(runtime: Runtime, store: Store, keyring: Keyring) {
    this.#runtime = runtime;
    this.#store = store;
    this.#keyring = keyring;
    this.#committer = new Committer(store);
    this.#folds = new StateCache(store, keyring);
  }

  /**
   * Runs a decision and stores what it recorded. Its answer, or what it threw, is let out only once everything that
   * it saw is known to be in the store. If another writer got there first, it is run again on the newer state.
   */
  async decide<T>(id: string, cause: Cause, decision: JournalDecision<T>): Promise<T> {
    for (let askedAt = this.#folds.moment(), spoiled = false, looked = false; ;) {
      const journal = this.#folds.journals.peek(id);
      if (!journal) await this.#folds.journals.load(id);
      else if (journal.looks && !looked && !journal.pending) {
        [looked, journal.looks] = [true, journal.looks - 1];
        await this.#folds.refresh(journal, askedAt);
      } else {
        if (spoiled) journal.looks = LOOKS;
        try {
          const answer = await this.#attempt(journal, cause, decision, askedAt);
          if (!(answer instanceof RetryWhen)) return answer;
          askedAt = this.#folds.moment();
        } catch (error) {
          if (!(error instanceof Conflict)) throw error;
          spoiled = this.#store.shared && !this.#folds.journals.peek(id);
        }
      }
    }
  }

  /** A decision that records nothing. */
  read<T>(id: string, view: (state: State, now: number) => T): Promise<T> {
    return this.decide(id, { actor: 'system', traceId: '' }, ({ state, now }) => view(state, now));
  }

  /** Stores rows that rest on no journal, in order with the appends. */
  storeRows(changes: Change[]): Promise<void> {
    return this.#committer.commit({ journalId: '', tip: EMPTY_TIP, changes, bytes: 0, basis: [] });
  }

  /** Saves the first `decide` on a freshly made id from looking for it in the store. */
  expectNew(id: string): void {
    this.#folds.journals.add({ id, tip: EMPTY_TIP, state: new State(id), bytes: 0, stale: false });
  }

  /** Frees the memory of a journal that will not be needed soon. */
  release(id: string): void {
    this.#folds.journals.drop(id);
  }

  /** One stored event, for what the fold does not keep in memory. */
  async event(id: string, seq: number): Promise<JournalEvent> {
    // The fold runs ahead of the store.
    await this.#folds.journals.peek(id)?.pending;
    const row = await this.#store.journals.event(id, seq);
    if (!row || !payloadIsIntact(row)) throw journalDamaged(id, `event ${seq} is missing or was edited`);
    return unseal(row);
  }

  /** Has the rows that `derive` makes of an append's events stored with them, or not at all. */
  deriveRows(derive: (events: JournalEvent[], state: State) => Change[]): void {
    this.#derivers.push(derive);
  }

  onCommit(listener: CommitListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  onRestore(listener: StateCache['onRestore']): void {
    this.#folds.onRestore = listener;
  }

  /** Has `drop` called whenever something has been taken out of the store, for a cache of what journals hold. */
  onClearCaches(drop: () => void): void {
    this.#forgetters.push(drop);
  }

  async clearCaches(): Promise<void> {
    await Promise.all([this.#folds.journals.clear(), this.#folds.subjects.clear()]);
    for (const drop of this.#forgetters) drop();
  }

  get backlog(): number {
    return this.#committer.backlog;
  }

  /** Resolves when no append is on its way. */
  idle(): Promise<void> {
    return this.#committer.idle();
  }

  async #attempt<T>(
    journal: CachedJournal,
    cause: Cause,
    decision: JournalDecision<T>,
    askedAt: number,
  ): Promise<T | RetryWhen> {
    const tx = new JournalTransaction(journal, cause, this.#runtime.clock(), this.#keyring, this.#folds);
    let answer: T | RetryWhen | undefined;
    try {
      // An append names the `seq` that it follows, so the store refuses one that has missed a change of epoch.
      if (cause.lease && !journal.state.runs.holds(cause.lease))
        throw refuse('lease_lost', 'This run has been stopped, or another runner has taken it over.');
      return (answer = decision(tx));
    } finally {
      const retry = answer instanceof RetryWhen ? answer : undefined;
      const stored = tx.changes.length > 0 ? this.#append(journal, tx) : undefined;
      if (!retry) {
        await (stored ?? this.#folds.confirm(journal, tx, askedAt));
        this.#folds.release(journal, tx);
      } else if ((await Promise.all([retry.ready, stored]))[0] === 'refresh')
        await this.#folds.confirm(journal, tx, this.#folds.moment());
    }
  }

  async #append(journal: CachedJournal, { events, changes, bytes, cause, subject }: JournalTransaction): Promise<void> {
    const { id, tip, state } = journal;
    // Rows that come with no event prove nothing about where the journal ends.
    if (events.length > 0)
      changes.push({ table: 'heads', put: { journal_id: id, seq: tip.seq, signature: tip.signature } });
    changes.push(...derivedRows(state, events));
    for (const derive of this.#derivers) changes.push(...derive(events, state));
    const basis = subject ? [journal, subject] : [journal];
    const append = this.#committer.commit({ journalId: id, tip, changes, bytes, basis });
    this.#folds.journals.pin(journal, append);
    if (subject) this.#folds.subjects.pin(subject, append);
    await append;
    for (const listener of this.#listeners) listener(events, state, cause);
  }
}

/** For work on many journals, which one that does not verify must not stop. */
export function skipIfDamaged(error: unknown): undefined {
  if (!(error instanceof Refusal && error.code === 'journal_damaged')) throw error;
}
