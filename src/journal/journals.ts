import type { Keyring } from '../access/keyring.ts';
import { randomHex } from '../ids.ts';
import { Refusal, refuse } from '../refusal.ts';
import type { Runtime } from '../runtime.ts';
import type { Change } from '../store/changes.ts';
import type { Store } from '../store/store.ts';
import { derivedRows } from '../tasks/rows.ts';
import { State } from '../tasks/state.ts';
import type { Subject } from '../tasks/subject.ts';
import { Cache } from './cache.ts';
import { EMPTY, isBlank, payloadIsIntact, unseal } from './chain.ts';
import { Committer, Conflict } from './committer.ts';
import { Again, Draft, type Journal } from './draft.ts';
import type { Cause, JournalEvent } from './events.ts';
import { walk } from './reader.ts';
import { foldSubject } from './subjects.ts';

/** Looks at a journal, may record events, and answers or throws. It is synchronous, so nothing changes under it. */
export type Decision<T> = (draft: Draft) => T | Again;

/** Told of events that this process has stored. `state` may already be further on. */
export type CommitListener = (events: JournalEvent[], state: State, cause: Cause) => void;

/** The cause of what Taskward does by itself. */
export function bySystem(): Cause {
  return { actor: 'system', traceId: randomHex() };
}

/** The only way to read or extend a journal. */
export class Journals {
  /** Told how long it took to read, verify and fold a journal that was not in memory. */
  onRestore: ((ms: number) => void) | undefined;
  readonly #runtime: Runtime;
  readonly #store: Store;
  readonly #keyring: Keyring;
  readonly #committer: Committer;
  readonly #journals = new Cache((id) => this.#loadJournal(id));
  readonly #subjects = new Cache((id) => this.#loadSubject(id));
  readonly #listeners = new Set<CommitListener>();
  readonly #forgetters: (() => void)[] = [];
  readonly #derivers: ((events: JournalEvent[], state: State) => Change[])[] = [];

  constructor(runtime: Runtime, store: Store, keyring: Keyring) {
    this.#runtime = runtime;
    this.#store = store;
    this.#keyring = keyring;
    this.#committer = new Committer(store);
  }

  /**
   * Runs a decision and stores what it recorded. Its answer, or what it threw, is let out only once everything that
   * it saw is known to be in the store. If another writer got there first, it is run again on the newer state.
   */
  async decide<T>(id: string, cause: Cause, decision: Decision<T>): Promise<T> {
    for (;;) {
      const journal = this.#journals.peek(id);
      if (!journal) await this.#journals.load(id);
      else {
        try {
          const answer = await this.#attempt(journal, cause, decision);
          if (!(answer instanceof Again)) return answer;
        } catch (error) {
          if (!(error instanceof Conflict)) throw error;
        }
      }
    }
  }

  /** A decision that records nothing. */
  read<T>(id: string, view: (state: State, now: number) => T): Promise<T> {
    return this.decide(id, { actor: 'system', traceId: '' }, ({ state, now }) => view(state, now));
  }

  /** Saves the first `decide` on a freshly made id from looking for it in the store. */
  expectNew(id: string): void {
    this.#journals.add({ id, tip: EMPTY, state: new State(id), bytes: 0, stale: false });
  }

  /** One stored event, for what the fold does not keep in memory. */
  async event(id: string, seq: number): Promise<JournalEvent> {
    // The fold runs ahead of the store.
    await this.#journals.peek(id)?.pending;
    const row = await this.#store.journals.event(id, seq);
    if (!row || !payloadIsIntact(row)) throw damaged(id, `event ${seq} is missing or was edited`);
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

  /** Has `drop` called whenever something has been taken out of the store, for a cache of what journals hold. */
  onForget(drop: () => void): void {
    this.#forgetters.push(drop);
  }

  async forget(): Promise<void> {
    await Promise.all([this.#journals.clear(), this.#subjects.clear()]);
    for (const drop of this.#forgetters) drop();
  }

  get backlog(): number {
    return this.#committer.backlog;
  }

  /** Resolves when no append is on its way. */
  idle(): Promise<void> {
    return this.#committer.idle();
  }

  async #attempt<T>(journal: Journal, cause: Cause, decision: Decision<T>): Promise<T | Again> {
    const draft = new Draft(journal, cause, this.#runtime.clock(), this.#keyring, this.#subjects);
    let answer: T | Again | undefined;
    try {
      // An append names the `seq` that it follows, so the store refuses one that has missed a change of epoch.
      if (cause.lease && !journal.state.runs.holds(cause.lease))
        throw refuse('lease_lost', 'This run has been stopped, or another runner has taken it over.');
      return (answer = decision(draft));
    } finally {
      const again = answer instanceof Again ? answer : undefined;
      const stored =
        draft.changes.length > 0 ? this.#append(journal, draft) : again ? undefined : this.#confirm(journal, draft);
      if (!again) await stored;
      else if ((await Promise.all([again.ready, stored]))[0] === 'refresh') await this.#confirm(journal, draft);
      // Only tasks come back often enough to be worth their memory.
      if (!again && !journal.state.task && journal.state.calls.running.size === 0) this.#journals.drop(journal.id);
    }
  }

  async #append(journal: Journal, { events, changes, bytes, cause, subject }: Draft): Promise<void> {
    const { id, tip, state } = journal;
    // Rows that come with no event prove nothing about where the journal ends.
    if (events.length > 0)
      changes.push({ table: 'heads', put: { journal_id: id, seq: tip.seq, signature: tip.signature } });
    changes.push(...derivedRows(state, events));
    for (const derive of this.#derivers) changes.push(...derive(events, state));
    const basis = subject ? [journal, subject] : [journal];
    const append = this.#committer.commit({ journalId: id, tip, changes, bytes, basis });
    this.#journals.pin(journal, append);
    if (subject) this.#subjects.pin(subject, append);
    await append;
    for (const listener of this.#listeners) listener(events, state, cause);
  }

  /** Throws `Conflict` unless what a decision saw is what the store holds. */
  async #confirm(journal: Journal, { subject }: Draft): Promise<void> {
    await Promise.all([journal.pending, subject?.pending]);
    if (this.#store.shared) {
      const [seq, version] = [journal.tip.seq, subject?.version ?? 0];
      const [head, claim] = await Promise.all([
        this.#store.journals.head(journal.id),
        subject && this.#store.journals.lastClaim(subject.id),
      ]);
      // This process may have appended while the store was being asked, and then its own append settles the matter.
      if (journal.tip.seq === seq && !journal.pending && (head?.seq ?? 0) !== seq) journal.stale = true;
      if (subject?.version === version && !subject.pending && (claim?.version ?? 0) !== version) subject.stale = true;
      await Promise.all([journal.pending, subject?.pending]);
    }
    if (journal.stale || subject?.stale) throw new Conflict();
  }

  async #loadJournal(id: string): Promise<Journal> {
    const began = performance.now();
    const state = new State(id);
    const { tip, problem } = await walk(this.#store, this.#keyring, id, (row) => {
      if (!isBlank(row)) state.apply(unseal(row), row.payload?.length ?? 0);
    });
    if (problem) throw damaged(id, problem);
    if (tip.seq > 0) this.onRestore?.(performance.now() - began);
    return { id, tip, state, bytes: state.bytes, stale: false };
  }

  async #loadSubject(id: string): Promise<Subject> {
    const subject = await foldSubject(this.#store, id);
    if (!subject) throw damaged('of another task on this subject', 'an event is missing or was edited');
    return subject;
  }
}

/** For work on many journals, which one that does not verify must not stop. */
export function skipIfDamaged(error: unknown): undefined {
  if (!(error instanceof Refusal && error.code === 'journal_damaged')) throw error;
}

function damaged(id: string, problem: string): Refusal {
  return refuse('journal_damaged', `The journal ${id} does not verify: ${problem}.`, {
    hint: 'Nothing more is done on it. An operator can run `taskward audit verify` and restore a backup.',
  });
}
