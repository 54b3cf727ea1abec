import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../../../infra/store/store.ts';
import { type Refusal, type RefusalDetails, refuse } from '../../../lib/refusal.ts';
import { RerunAfter } from '../../journal/transaction.ts';
import type { CallsState } from '../../state/calls.ts';
import { digestIn } from '../../state/identity.ts';
import { isNonIdempotentWrite } from '../../tools/tool.ts';
import type { CheckContext, Check } from '../types.ts';

const POLL_MS = 100;
/** How long to wait for the calls of a dead process to be ended, before their writes are taken to be unknown. */
const ORPHAN_WAIT_MS = 3000;

/**
 * What a request has learnt about the same write in other journals. `unchecked` means that the store must be asked the
 * next time that the check runs. That is so in two cases:
 *
 * - The call went on to its append without asking. A shared store refuses that append if another process has the same
 *   write unsettled, and the check then runs again.
 * - The store said that the same write is running in a live process, so its outcome is still to come.
 */
type StoreAnswer = 'blocked' | 'clear' | 'unchecked';

export function outcomeUnknown(tool: string, details?: RefusalDetails): Refusal {
  return refuse('outcome_unknown', `This call of ${tool} was sent before, and it is not known whether it ran.`, {
    hint: 'Do not try it again or reword it. A person has been asked to find out; tell the user that it is being checked.',
    outcome: 'unknown',
    ...details,
  });
}

/** Blocks a write while the same one has an unknown outcome: in its task, on its subject or in the user's other calls. */
export class UnknownOutcomes {
  /** The identity digests of unsettled writes. Any other write needs no query to learn that it is not blocked. */
  #candidates = new Set<string>();
  #addedSinceRefresh: string[] = [];
  readonly #store: Store;
  readonly #processId: string;

  constructor(store: Store, processId: string) {
    this.#store = store;
    this.#processId = processId;
  }

  add(digest: string): void {
    this.#candidates.add(digest);
    this.#addedSinceRefresh.push(digest);
  }

  /** Replaces the candidates by the store's. Those added since the last refresh may not be stored yet, and are kept. */
  refresh(digests: string[]): void {
    this.#candidates = new Set([...digests, ...this.#addedSinceRefresh.splice(0)]);
  }

  readonly check: Check = (context) => {
    const { tool, tx, resends } = context;
    if (!isNonIdempotentWrite(tool) || (resends && !resends.start.idempotent)) return;
    return (
      this.#checkAmong(tx.state.calls, context) ??
      (tx.subject && this.#checkAmong(tx.subject.writes, context)) ??
      this.#checkOtherJournals(context)
    );
  };

  #checkAmong(calls: CallsState, { tool, tx, identity }: CheckContext): Refusal | RerunAfter | undefined {
    for (const { start } of calls.unknown) {
      if (!identity.matchesAnyUser(start)) continue;
      const approval = calls === tx.state.calls ? tx.state.approvals.unknownOutcomeOf(start.tool_call_id) : undefined;
      return outcomeUnknown(tool.name, { approval_id: approval?.id });
    }
    if (!this.#store.shared) return;
    // Another process that is running the same write may already be dead, so the write waits for its outcome.
    for (const { start } of calls.running)
      if (digestIn(start) === identity.digest && start.process !== this.#processId)
        return new RerunAfter(calls.nextEnd());
  }

  #checkOtherJournals(context: CheckContext): Refusal | RerunAfter | undefined {
    const { tool, identity, memo } = context;
    const known = memo.get(this) as StoreAnswer | undefined;
    if (known === 'blocked') return outcomeUnknown(tool.name);
    const isCandidate = this.#candidates.has(identity.digest) || this.#candidates.has(identity.fingerprint);
    if (known === 'unchecked' || (!known && isCandidate))
      return new RerunAfter(this.#askStore(context).then((answer) => void memo.set(this, answer)));
    if (this.#store.shared) memo.set(this, 'unchecked');
  }

  async #askStore({ identity }: CheckContext): Promise<StoreAnswer> {
    const deadline = performance.now() + ORPHAN_WAIT_MS;
    do {
      const rows = await this.#store.processes.unsettled(this.#processId, [identity.digest, identity.fingerprint]);
      if (rows.length === 0) return 'clear';
      if (rows.some(({ process }) => process === null)) return 'blocked';
      await sleep(POLL_MS);
      // The write is running in a live process, so all the checks are run again, which also notices a cancellation.
      if (!rows.some(({ orphan }) => orphan)) return 'unchecked';
    } while (performance.now() < deadline);
    return 'blocked';
  }
}
