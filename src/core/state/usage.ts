import type { Usage } from '../../lib/contracts/common.ts';

/** How much a task has used so far. A rollback gives none of it back. */
export class TaskUsage {
  tokens = 0;
  /** The first intent is a change too. Declaring the same one again is not. */
  intentChanges = 0;
  #intent: string | undefined;

  countTokens(usage: Usage | undefined): void {
    this.tokens += (usage?.input_tokens ?? 0) + (usage?.output_tokens ?? 0);
  }

  countIntent(intent: string | undefined): void {
    if (intent !== this.#intent) this.intentChanges++;
    this.#intent = intent;
  }
}
