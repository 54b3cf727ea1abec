import type { Keyring } from '../access/keyring.ts';
import { randomHex } from '../ids.ts';
import { Refusal, refuse } from '../refusal.ts';
import type { Runtime } from '../runtime.ts';
import type { Change } from '../store/changes.ts';
import type { Store } from '../store/store.ts';
import type { EventRow } from '../store/tables.ts';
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

/** An append that is overtaken spoils the fold, which must then be read whole. So the next few decisions look first. */
const LOOKS = 8;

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
  #moment = 0;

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
    for (let askedAt = ++this.#moment, spoiled = false, looked = false; ;) {
      const journal = this.#journals.peek(id);
      if (!journal) await this.#journals.load(id);
      else if (journal.looks && !looked && !journal.pending) {
        [looked, journal.looks] = [true, journal.looks - 1];
        await this.#look(journal, askedAt);
      } else {
        if (spoiled) journal.looks = LOOKS;
        try {
          const answer = await this.#attempt(journal, cause, decision, askedAt);
          if (!(answer instanceof Again)) return answer;
          askedAt = ++this.#moment;
        } catch (error) {
          if (!(error instanceof Conflict)) throw error;
          spoiled = this.#store.shared && !this.#journals.peek(id);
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

  /** Frees the memory of a journal that will not be needed soon. */
  release(id: string): void {
    this.#journals.drop(id);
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

  async #attempt<T>(journal: Journal, cause: Cause, decision: Decision<T>, askedAt: number): Promise<T | Again> {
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
        draft.changes.length > 0
          ? this.#append(journal, draft)
          : again
            ? undefined
            : this.#confirm(journal, draft, askedAt);
      if (!again) await stored;
      else if ((await Promise.all([again.ready, stored]))[0] === 'refresh')
        await this.#confirm(journal, draft, ++this.#moment);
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
  async #confirm(journal: Journal, { subject }: Draft, askedAt: number): Promise<void> {
    await Promise.all([journal.pending, subject?.pending]);
    if (this.#store.shared) {
      const version = subject?.version ?? 0;
      const [, claim] = await Promise.all([
        this.#look(journal, askedAt),
        subject && this.#store.journals.lastClaim(subject.id),
      ]);
      if (subject?.version === version && !subject.pending && (claim?.version ?? 0) !== version) subject.stale = true;
      await Promise.all([journal.pending, subject?.pending]);
    }
    if (journal.stale || subject?.stale) throw new Conflict();
  }

  /** If other processes had appended by `askedAt`, makes the entry stale and caches one that has their events. */
  async #look(journal: Journal, askedAt: number): Promise<void> {
    if ((journal.readAt ?? 0) > askedAt) return;
    const { id, tip: from, state, looks } = journal;
    // This process may append while the store is being asked, and then its own append settles the matter.
    const isUnmoved = (): boolean => journal.tip === from && !journal.pending && !journal.stale;
    const readAt = ++this.#moment;
    const seq = (await this.#store.journals.head(id))?.seq ?? 0;
    if (!isUnmoved()) return;
    if (seq === from.seq) return void (journal.readAt = readAt);

    const rows: EventRow[] = [];
    const { tip, problem } = await walk(this.#store, this.#keyring, id, (row) => rows.push(row), from);
    const canGoOn = isUnmoved() && this.#journals.peek(id) === journal && !problem && rows.length > 0;
    journal.stale = true;
    if (!canGoOn || rows.some((row) => isBlank(row) || row.type === 'journal.erased')) return;
    for (const row of rows) state.apply(unseal(row), row.payload?.length ?? 0);
    this.#journals.add({ id, tip, state, bytes: state.bytes, stale: false, readAt, looks: looks && LOOKS });
  }

  async #loadJournal(id: string): Promise<Journal> {
    const readAt = ++this.#moment;
    const began = performance.now();
    const state = new State(id);
    const { tip, problem } = await walk(this.#store, this.#keyring, id, (row) => {
      if (!isBlank(row)) state.apply(unseal(row), row.payload?.length ?? 0);
    });
    if (problem) throw damaged(id, problem);
    if (tip.seq > 0) this.onRestore?.(performance.now() - began);
    return { id, tip, state, bytes: state.bytes, stale: false, readAt };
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
