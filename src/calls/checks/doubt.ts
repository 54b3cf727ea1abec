import { setTimeout as sleep } from 'node:timers/promises';
import { Again } from '../../journal/draft.ts';
import { canonicalJson } from '../../json.ts';
import { type Refusal, refuse } from '../../refusal.ts';
import type { Store } from '../../store/store.ts';
import type { Call } from '../log.ts';
import type { Attempt, Check } from '../types.ts';

export function outcomeUnknown(tool: string, approvalId?: string): Refusal {
  return refuse('outcome_unknown', `This call of ${tool} was sent before, and it is not known whether it ran.`, {
    hint: 'Do not try it again. A person has been asked to find out; tell the user that it is being checked.',
    approval_id: approvalId,
  });
}

/** A write that may have run is held back under any id, in its own task, on its subject and in the user's other tasks. */
export class Doubts {
  /** The prints of writes elsewhere that may be in doubt. It only spares the usual write a query. */
  #suspects = new Set<string>();
  #added: string[] = [];
  readonly #store: Store;
  readonly #processId: string;

  constructor(store: Store, processId: string) {
    this.#store = store;
    this.#processId = processId;
  }

  suspect(print: string): void {
    this.#suspects.add(print);
    this.#added.push(print);
  }

  /** Takes over what the store says. What was added since the last time may not have reached it yet, and is kept. */
  refresh(prints: string[]): void {
    this.#suspects = new Set([...prints, ...this.#added.splice(0)]);
  }

  readonly check: Check = (attempt) => {
    const { tool, draft, print, request, resends, memo } = attempt;
    if (tool.effect === 'read' || tool.idempotent || (resends && !resends.start.idempotent)) return;
    const { calls, approvals } = draft.state;
    const isSame = ({ start }: Call): boolean =>
      start.tool === tool.name && (start.print === print || canonicalJson(start.args) === canonicalJson(request.args));

    for (const log of draft.subject ? [calls, draft.subject.writes] : [calls]) {
      for (const call of log.unknown) {
        if (isSame(call))
          return outcomeUnknown(tool.name, log === calls ? approvals.doubting(call.start.tool_call_id)?.id : undefined);
      }
      // The process that is running the same write may already be dead.
      for (const { start } of this.#store.shared ? log.running : [])
        if (start.print === print && start.process !== this.#processId) return new Again(log.nextEnd());
    }
    const known = memo.get(this);
    if (known === 'held') return outcomeUnknown(tool.name);
    // A shared store turns away the start of a write that is held there, which brings the call back to this check.
    if (known === 'passed' || (!known && this.#suspects.has(print))) return new Again(this.#askStore(attempt));
    if (this.#store.shared) memo.set(this, 'passed');
  };

  async #askStore({ print, memo }: Attempt): Promise<void> {
    const rows = await this.#store.processes.unsettled(this.#processId, print);
    if (rows.length === 0) memo.set(this, 'clear');
    else if (rows.some(({ process, orphan }) => process === null || orphan)) memo.set(this, 'held');
    else await sleep(100);
  }
}
