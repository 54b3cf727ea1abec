import type { JournalEvent } from './events.ts';

/** How much a task has taken so far. A rollback gives none of it back. */
export class TaskUsage {
  tokens = 0;
  /** The first intent is a change too. Declaring the same one again is not. */
  intentChanges = 0;
  #intent: string | undefined;

  apply({ type, data }: JournalEvent): void {
    if (type === 'model.replied' || type === 'output.extracted')
      this.tokens += (data.usage?.input_tokens ?? 0) + (data.usage?.output_tokens ?? 0);
    if (type !== 'intent.declared' && type !== 'task.rolled_back') return;
    if (data.intent !== this.#intent) this.intentChanges++;
    this.#intent = data.intent;
  }
}
