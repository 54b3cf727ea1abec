import type { Change } from '../../infra/store/changes.ts';
import type { Keyring } from '../../infra/store/signing/keyring.ts';
import { refuse } from '../../lib/refusal.ts';
import type { Cause, EventData, EventOf, EventType, JournalEvent } from '../state/events.ts';
import type { State } from '../state/state.ts';
import type { Subject } from '../state/subject.ts';
import type { Task } from '../state/task.ts';
import type { CacheEntry } from './cache.ts';
import { seal, type ChainTip } from './chain.ts';

/** A journal in memory: where its chain ends, and the fold over its events. */
export interface CachedJournal extends CacheEntry {
  tip: ChainTip;
  state: State;
  /** When the reading of it from the store began, as a moment of `Folds`. */
  readAt?: number;
  /** How many more decisions look for other processes' appends first, since one of those has overtaken it. */
  looks?: number;
}

/** A decision's way of saying that it needs something first, and should then be asked again from the top. */
export class RetryWhen {
  /** If it resolves to `'refresh'`, the store is asked first whether another process has appended. */
  readonly ready: Promise<unknown>;

  constructor(ready: Promise<unknown>) {
    this.ready = ready;
  }
}

interface Subjects {
  subjectOf(task: Task): Subject | RetryWhen | undefined;
}

/** One decision's view of a journal. What it records counts at once, and is stored as one append when it returns. */
export class JournalTransaction {
  readonly state: State;
  readonly now: number;
  readonly events: JournalEvent[] = [];
  readonly changes: Change[] = [];
  bytes = 0;
  /** The task's subject, once `useSubject` has passed. */
  subject: Subject | undefined;
  readonly #journal: CachedJournal;
  readonly cause: Cause;
  readonly #keyring: Keyring;
  readonly #subjects: Subjects;

  constructor(journal: CachedJournal, cause: Cause, now: number, keyring: Keyring, subjects: Subjects) {
    this.state = journal.state;
    this.now = now;
    this.#journal = journal;
    this.cause = cause;
    this.#keyring = keyring;
    this.#subjects = subjects;
  }

  /** The `seq` of the last event. */
  get seq(): number {
    return this.#journal.tip.seq;
  }

  /** Makes the decision rest on the task's subject too: what it records from here on advances the subject. */
  useSubject(): RetryWhen | undefined {
    const { task } = this.state;
    if (!task || this.subject) return;
    const subject = this.#subjects.subjectOf(task);
    if (subject instanceof RetryWhen) return subject;
    this.subject = subject;
  }

  record<T extends EventType>(type: T, data: EventData[T], { actor, traceId }: Cause = this.cause): EventOf<T> {
    const journal = this.#journal;
    if (this.state.erased) throw refuse('erased', `The journal ${journal.id} was erased, and takes nothing more.`);
    const event = {
      journalId: journal.id,
      seq: journal.tip.seq + 1,
      at: this.now,
      type,
      actor,
      traceId,
      data,
    } as EventOf<T>;
    const { row, tip } = seal(this.#keyring, event, journal.tip);
    const bytes = row.payload?.length ?? 0;
    journal.tip = tip;
    this.state.apply(event, bytes);
    journal.bytes = this.state.bytes;
    this.bytes += bytes;
    this.events.push(event);
    this.changes.push({ table: 'events', put: row });
    const { subject } = this;
    const leads = subject?.claimant !== journal.id;
    if (subject) this.claim(subject.id, subject.advance(event, bytes), leads);
    return event;
  }

  /** Lets the append succeed only if nobody else has taken this version of the name. Follows a `record`. */
  claim(name: string, version: number, leads = true): void {
    const put = { name, version, journal_id: this.#journal.id, seq: this.seq, leads: Number(leads) };
    this.changes.push({ table: 'claims', put });
  }
}
