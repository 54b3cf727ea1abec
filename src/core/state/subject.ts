import { CallsState } from './calls.ts';
import type { EventOf, JournalEvent } from './events.ts';
import { type Identity, IdentityIndex } from './identity.ts';

/** The writes of every task on one subject: a fold over the events that claimed it, each a version. */
export class Subject {
  readonly id: string;
  readonly writes = new CallsState();
  version = 0;
  /** The journal of the last event taken in. */
  claimant: string | undefined;
  stale = false;
  pending?: Promise<void>;
  /** The writes that were put to a person. Only their own journals say what was decided. */
  readonly #held: EventOf<'approval.opened'>[] = [];
  readonly #heldByIdentity = new IdentityIndex(this.#held, ({ data }) => data);

  constructor(id: string) {
    this.id = id;
  }

  get bytes(): number {
    return this.writes.bytes;
  }

  heldLike(identity: Identity): readonly EventOf<'approval.opened'>[] {
    return this.#heldByIdentity.get(identity);
  }

  /** Takes in one event and gives the version that it claims. */
  advance(event: JournalEvent, bytes: number): number {
    if (event.type !== 'call.started' || event.data.effect === 'write') this.writes.apply(event, bytes);
    if (event.type === 'approval.opened' && event.data.kind === 'rule') this.#held.push(event);
    this.claimant = event.journalId;
    return ++this.version;
  }
}
