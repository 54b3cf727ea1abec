import { CallsState } from './calls.ts';
import { specOf } from './event-table.ts';
import type { EventOf, JournalEvent } from './events.ts';
import { type Identity, IdentityIndex } from './identity.ts';

/**
 * A subject is what a task is about, such as an order, and several tasks may share one. This holds the writes of them
 * all, built from the events that claimed the subject. Each such event is one version.
 */
export class Subject {
  readonly id: string;
  readonly writes = new CallsState();
  version = 0;
  /** The journal of the last event that was applied. */
  claimant: string | undefined;
  stale = false;
  pending?: Promise<void>;
  /** The writes that were held for approval. Only their own journals say what was decided. */
  readonly #held: EventOf<'approval.opened'>[] = [];
  readonly #heldByIdentity = new IdentityIndex(this.#held, ({ data }) => data);

  constructor(id: string) {
    this.id = id;
  }

  get bytes(): number {
    return this.writes.bytes;
  }

  heldWithIdentity(identity: Identity): readonly EventOf<'approval.opened'>[] {
    return this.#heldByIdentity.get(identity);
  }

  /** Applies one event and returns the version that it claims. */
  advance(event: JournalEvent, bytes: number): number {
    const isRead = event.type === 'call.started' && event.data.effect === 'read';
    if (!isRead) specOf(event.type).reduceCalls?.(this.writes, event, bytes);
    if (event.type === 'approval.opened' && event.data.kind === 'rule') this.#held.push(event);
    this.claimant = event.journalId;
    return ++this.version;
  }
}
