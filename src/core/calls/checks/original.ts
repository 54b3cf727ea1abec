import type { Store } from '../../../infra/store/store.ts';
import { refuse } from '../../../lib/refusal.ts';
import { RetryWhen } from '../../journal/transaction.ts';
import { type Call, isUnrepeatable } from '../../state/calls.ts';
import type { Subject } from '../../state/subject.ts';
import { callKey, type Retries, RetrySearch } from '../retries.ts';
import type { CheckContext, Check } from '../types.ts';
import { mayRepeat, repeatedWrite } from './repeat.ts';

/** The same write in another of the user's tasks on the subject counts as a repeat for this long. */
const ON_A_SUBJECT_MS = 24 * 3_600_000;

function isRecentElsewhere({ tx }: CheckContext, journalId: string, at: number): boolean {
  return journalId !== tx.state.id && tx.now - at <= ON_A_SUBJECT_MS;
}

/** The last same write that another task of this user made on the subject. */
export function originalOnSubject(context: CheckContext, { writes }: Subject): Call | undefined {
  return writes
    .like(context.identity)
    .findLast((call) => isUnrepeatable(call) && isRecentElsewhere(context, call.journalId, call.startedAt));
}

/** Finds the first call of a retry when that lies in another journal: outside any task, or in a task on the subject. */
export class Originals {
  readonly #store: Store;
  readonly #retries: Retries;
  readonly #mayBeHeld: (tool: string) => boolean;

  constructor(store: Store, retries: Retries, mayBeHeld: (tool: string) => boolean) {
    this.#store = store;
    this.#retries = retries;
    this.#mayBeHeld = mayBeHeld;
  }

  /**
   * Outside a task each call has its own journal, and claims the next version of its key and identity. The last claim
   * leads a retry to its first call, and of two same calls that race, one loses the claim and looks again.
   */
  readonly outsideTasks: Check = (context) => {
    const { task, tool, approved, caller, identity, memo, tx } = context;
    if (task || approved || ((tool.effect === 'read' || tool.idempotent) && !this.#mayBeHeld(tool.name))) return;
    const name = `call:${caller.key}:${identity.digest}`;
    const last = memo.get(name) as number | undefined;
    if (last === undefined) return new RetryWhen(this.#followLastClaim(context, name));
    // A try that was given up may be read only after the try that followed it has been answered.
    if (last > 0 && !context.deliberate && context.recipient.hasLeft)
      return refuse('cancelled', 'The caller hung up before this repeat of an earlier call was sent.');
    context.onRecorded = () => {
      memo.delete(name);
      tx.claim(name, last + 1);
    };
  };

  /** Comes before the rules, which must not count a write against its own retry. */
  readonly findOnSubject: Check = (context) => {
    const { tx, tool, deliberate, resends } = context;
    if (!tx.subject || tool.effect === 'read' || tool.idempotent || deliberate || resends) return;
    const original = originalOnSubject(context, tx.subject);
    if (!original) return;
    const search = RetrySearch.of(context);
    if (original.status === 'running') search.awaited.add(callKey(original));
    const owesNothing = context.approved !== undefined || search.dismissed.has(callKey(original));
    if (!owesNothing || !mayRepeat(tool, original)) context.original = original;
  };

  /** Comes after the rules, so that a task is shown another's answer only for a call that it could have made itself. */
  readonly joinOnSubject: Check = (context) => {
    const { tx, tool, identity, deliberate, approved, original } = context;
    const { subject, state } = tx;
    if (!subject || tool.effect === 'read' || tool.idempotent || deliberate) return;
    const held = subject.heldLike(identity).filter(({ journalId, at }) => isRecentElsewhere(context, journalId, at));
    const first = approved
      ? undefined
      : [...held, ...(original ? [original] : [])].findLast(
          (call) => !RetrySearch.of(context).dismissed.has(callKey(call)),
        );
    if (!first) return original && repeatedWrite(this.#retries.journals, context, original, subject.writes);
    const sent = originalOnSubject(context, subject);
    return this.#retries.inJournal(first.journalId, callKey(first), context, identity, {
      overtaken: !!sent && subject.writes.hasWriteAfter(sent, state.id),
      wasToldToWait: state.calls.hasJoined(first.journalId, identity),
    });
  };

  async #followLastClaim(context: CheckContext, name: string): Promise<void> {
    const claim = await this.#store.journals.lastClaim(name);
    if (claim && !context.deliberate && claim.journal_id !== context.tx.state.id)
      await this.#retries.inJournal(claim.journal_id, name, context, context.identity).ready;
    context.memo.set(name, claim?.version ?? 0);
  }
}
