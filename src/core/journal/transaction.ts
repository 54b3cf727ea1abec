import type { Change } from '../../infra/store/changes.ts';
import type { Keyring } from '../../infra/store/signing/keyring.ts';
import { sizeOf } from '../../lib/memory-size.ts';
import { refuse } from '../../lib/refusal.ts';
import type { Cause, EventData, EventOf, EventType, JournalEvent } from '../state/events.ts';
import type { State } from '../state/state.ts';
import type { Subject, SubjectExtent } from '../state/subject.ts';
import type { Task } from '../state/task.ts';
import type { CacheEntry } from './cache.ts';
import { seal, type ChainTip } from './chain.ts';

/** A journal in memory: where its chain ends, and its state. */
export class CachedJournal implements CacheEntry {
  readonly id: string;
  readonly state: State;
  tip: ChainTip;
  stale = false;
  pending?: Promise<void>;
  /** When it was last read from the store, as a `StateCache.tick` from before that read. */
  readAt?: number;
  /** How many more decisions check the store's head first, because of a recent write conflict. */
  headChecksLeft?: number;

  constructor(state: State, tip: ChainTip, readAt?: number) {
    this.id = state.id;
    this.state = state;
    this.tip = tip;
    this.readAt = readAt;
  }

  get bytes(): number {
    return this.state.bytes + this.state.calls.loadedBytes;
  }

  unloadResultsOver(bytes: number): void {
    this.state.calls.unloadResultsOver(bytes);
  }
}

/** A decision returns this when it must wait for something. It is run again from the start once `ready` resolves. */
export class RerunAfter {
  /** If it resolves to `'refresh'`, the store is first checked for appends by other processes. */
  readonly ready: Promise<unknown>;

  constructor(ready: Promise<unknown>) {
    this.ready = ready;
  }
}

interface SubjectSource {
  subjectOf(task: Task, extent: SubjectExtent): Subject | RerunAfter | undefined;
}

/** One decision's view of a journal. Its events change the state at once, and are stored as one append when it ends. */
export class JournalTransaction {
  readonly state: State;
  readonly now: number;
  readonly events: JournalEvent[] = [];
  readonly changes: Change[] = [];
  bytes = 0;
  /** Set if the decision need not wait for the disk, because nothing is answered before a later append has. */
  syncsLater = false;
  /** The task's subject, once `useSubject` has loaded it. */
  subject: Subject | undefined;
  readonly cause: Cause;
  readonly #journal: CachedJournal;
  readonly #keyring: Keyring;
  readonly #subjects: SubjectSource;

  constructor(journal: CachedJournal, cause: Cause, now: number, keyring: Keyring, subjects: SubjectSource) {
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

  /** Makes the decision depend on the task's subject too. Each later event claims the subject's next version. */
  useSubject(extent: SubjectExtent = 'recent'): RerunAfter | undefined {
    const { task } = this.state;
    if (!task || this.subject?.covers(extent)) return;
    const subject = this.#subjects.subjectOf(task, extent);
    if (subject instanceof RerunAfter) return subject;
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
    const bytes = sizeOf(data);
    const storedBytes = Buffer.byteLength(row.payload ?? '');
    journal.tip = tip;
    this.state.apply(event, bytes, storedBytes);
    this.bytes += storedBytes;
    this.events.push(event);
    this.changes.push({ table: 'events', put: row });
    const { subject } = this;
    if (subject) {
      const mayBeFirst = subject.claimant !== journal.id;
      const version = subject.propose(event, bytes);
      this.claim(subject.id, version, mayBeFirst);
    }
    return event;
  }

  /**
   * Makes the append conflict if anyone else has claimed this version of `name`. It must follow a `record`.
   * `mayBeFirst` may be false only if this journal has claimed the name before.
   */
  claim(name: string, version: number, mayBeFirst = true): void {
    const put = { name, version, journal_id: this.#journal.id, seq: this.seq, leads: Number(mayBeFirst) };
    this.changes.push({ table: 'claims', put });
  }
}
