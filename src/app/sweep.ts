import type { Logger } from 'pino';
import type { Approvals } from '../core/approvals/approvals.ts';
import { skipIfDamaged } from '../core/journal/journals.ts';
import type { Store } from '../infra/store/store.ts';
import type { Clock } from '../lib/runtime.ts';
import { Scheduler } from '../lib/scheduler.ts';
import type { Tasks } from '../services/tasks/tasks.ts';

const TASKS_A_SWEEP = 1000;

interface HoldLeaseDeps {
  processId: string;
  store: Store;
  log: Logger;
}

/** Shows the others on a shared store that this process is alive, until the returned function is called. */
export async function holdLease({ store, processId, log }: HoldLeaseDeps): Promise<() => Promise<void>> {
  const renewal = new Scheduler(log);
  if (store.shared) await renewal.start(() => store.processes.renew(processId));
  return async () => {
    await renewal.stop();
    // A lease that cannot be given up runs out.
    if (store.shared) await store.processes.release(processId).catch(() => {});
  };
}

/** Writes into the journals what time alone has done. Deadlines hold whether or not this has run. */
export async function sweep(
  { store, clock }: { store: Store; clock: Clock },
  tasks: Tasks,
  approvals: Approvals,
): Promise<void> {
  if (store.failure) await store.check();
  const lapsed = await store.approvals.overdue(clock());
  await Promise.all(lapsed.map(({ journal_id }) => approvals.expire(journal_id).catch(skipIfDamaged)));
  const overdue = await store.journals.overdue(clock(), TASKS_A_SWEEP);
  await Promise.all(overdue.map((id) => tasks.expire(id).catch(skipIfDamaged)));
}
