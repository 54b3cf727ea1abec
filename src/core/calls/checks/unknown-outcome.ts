import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../../../infra/store/store.ts';
import { type Refusal, type RefusalDetails, refuse } from '../../../lib/refusal.ts';
import { RetryWhen } from '../../journal/transaction.ts';
import { digestIn } from '../../state/identity.ts';
import { isUnrepeatableTool } from '../../tools/tool.ts';
import type { CheckContext, Check } from '../types.ts';

/** How often a write is asked about while the process that ran it is being given up for dead. */
const TRIES_FOR_AN_ORPHAN = 30;

export function outcomeUnknown(tool: string, details?: RefusalDetails): Refusal {
  return refuse('outcome_unknown', `This call of ${tool} was sent before, and it is not known whether it ran.`, {
    hint: 'Do not try it again or reword it. A person has been asked to find out; tell the user that it is being checked.',
    outcome: 'unknown',
    ...details,
  });
}

/** A write that may have run is held back under any id, in its own task, on its subject and in the user's other tasks. */
export class UnknownOutcomes {
  /** The identities of writes elsewhere that may be in doubt. It only spares the usual write a query. */
  #candidates = new Set<string>();
  #added: string[] = [];
  readonly #store: Store;
  readonly #processId: string;

  constructor(store: Store, processId: string) {
    this.#store = store;
    this.#processId = processId;
  }

  add(digest: string): void {
    this.#candidates.add(digest);
    this.#added.push(digest);
  }

  /** Takes over what the store says. What was added since the last time may not have reached it yet, and is kept. */
  refresh(digests: string[]): void {
    this.#candidates = new Set([...digests, ...this.#added.splice(0)]);
  }

  readonly check: Check = (context) => {
    const { tool, tx, identity, resends, memo } = context;
    if (!isUnrepeatableTool(tool) || (resends && !resends.start.idempotent)) return;
    const { calls, approvals } = tx.state;

    for (const log of tx.subject ? [calls, tx.subject.writes] : [calls]) {
      for (const { start } of log.unknown) {
        if (!identity.matchesAnyUser(start)) continue;
        const approval = log === calls ? approvals.doubting(start.tool_call_id) : undefined;
        return outcomeUnknown(tool.name, { approval_id: approval?.id });
      }
      // The process that is running the same write may already be dead.
      for (const { start } of this.#store.shared ? log.running : [])
        if (digestIn(start) === identity.digest && start.process !== this.#processId)
          return new RetryWhen(log.nextEnd());
    }
    const known = memo.get(this);
    if (known === 'held') return outcomeUnknown(tool.name);
    // A shared store turns away the start of a write that is held there, which brings the call back to this check.
    const isCandidate = this.#candidates.has(identity.digest) || this.#candidates.has(identity.fingerprint);
    if (known === 'passed' || (!known && isCandidate)) return new RetryWhen(this.#askStore(context));
    if (this.#store.shared) memo.set(this, 'passed');
  };

  async #askStore({ identity, memo }: CheckContext): Promise<void> {
    for (let tries = 1; ; tries++, await sleep(100)) {
      const rows = await this.#store.processes.unsettled(this.#processId, [identity.digest, identity.fingerprint]);
      if (rows.length === 0) return void memo.set(this, 'clear');
      if (rows.some(({ process }) => process === null)) return void memo.set(this, 'held');
      if (!rows.some(({ orphan }) => orphan)) return void (await sleep(100));
      if (tries === TRIES_FOR_AN_ORPHAN) return void memo.set(this, 'held');
    }
  }
}
