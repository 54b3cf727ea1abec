import type { JournalEvent } from './events.ts';

/** Whether an event is one that a person who asks why a task went wrong should see. */
export function isProblem({ type, data }: JournalEvent): boolean {
  if (type === 'call.finished') return data.status !== 'success';
  if (type === 'run.ended') return data.status === 'failed';
  return type === 'call.refused' || type === 'intent.refused' || type === 'node.failed';
}
