import type { Verification } from '../../lib/contracts/audit.ts';
import { JOURNALS_A_PAGE } from '../../lib/contracts/limits.ts';
import { type JournalSource, walkChain } from './reader.ts';

export const NO_EVENTS = 'all of its events are missing';

/** Verifies one page of all the journals in the store. */
export async function verifyPage(source: JournalSource, after = ''): Promise<Verification> {
  const ids = await source.store.journals.ids(after, JOURNALS_A_PAGE);
  const report: Verification = { journals: ids.length, events: 0, damaged: [], next: ids[JOURNALS_A_PAGE - 1] };
  for (const id of ids) {
    const { tip, problem } = await walkChain(source, id);
    report.events += tip.seq;
    if (problem || tip.seq === 0) report.damaged.push({ state_id: id, problem: problem ?? NO_EVENTS });
  }
  return report;
}

export async function verifyAll(pageAfter: (after?: string) => Promise<Verification>): Promise<Verification> {
  const total: Verification = { journals: 0, events: 0, damaged: [] };
  let after: string | undefined;
  do {
    const page = await pageAfter(after);
    total.journals += page.journals;
    total.events += page.events;
    total.damaged.push(...page.damaged);
    after = page.next;
  } while (after !== undefined);
  return total;
}
