import type { CallRef } from '../state/calls.ts';
import type { Answer, CallContext } from './types.ts';

/** The answer that a retry is given, with the journal that holds its first call. */
export interface JoinedAnswer {
  answer: Answer;
  journalId: string;
}

/** A set of calls that stays valid when their journals are loaded again. */
class CallSet {
  readonly #keys = new Set<string>();

  add({ journalId, seq }: CallRef): void {
    this.#keys.add(`${journalId} ${seq}`);
  }

  has({ journalId, seq }: CallRef): boolean {
    return this.#keys.has(`${journalId} ${seq}`);
  }
}

/**
 * What one request has found out about the calls that it may be a retry of. A decision is run again after every wait,
 * so this is kept in the request's `memo`.
 */
export class RetrySearch {
  /** The calls whose answers it is owed, since it arrived while they ran. */
  readonly awaited = new CallSet();
  /** The calls for which it has waited to learn whether their answers were lost. */
  readonly receiptKnown = new CallSet();
  /** The calls in other journals that turned out to owe it no answer. */
  readonly dismissed = new CallSet();
  /** Set once another journal has answered it. */
  joined: JoinedAnswer | undefined;

  static of({ memo }: Pick<CallContext, 'memo'>): RetrySearch {
    if (!memo.has(RetrySearch)) memo.set(RetrySearch, new RetrySearch());
    return memo.get(RetrySearch) as RetrySearch;
  }

  /** Reads `joined` without making a search, which most requests never need. */
  static joinedBy({ memo }: CallContext): JoinedAnswer | undefined {
    return (memo.get(RetrySearch) as RetrySearch | undefined)?.joined;
  }
}
