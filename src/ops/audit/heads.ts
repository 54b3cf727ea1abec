import type { LiveConfig } from '../../config/live.ts';
import { type Caller, requireAdmin } from '../../core/auth/caller.ts';
import { type JournalSource, walkChain } from '../../core/journal/reader.ts';
import type { Store } from '../../infra/store/store.ts';
import type { ExportedHead, HeadList, HeadsVerification } from '../../lib/contracts/audit.ts';
import { JOURNALS_A_PAGE } from '../../lib/contracts/limits.ts';
import type { Clock } from '../../lib/runtime.ts';
import { isoTime } from '../../lib/time.ts';

/**
 * One page of the last events of all journals. Kept elsewhere, they reveal a deleted journal or a rolled-back store.
 */
export async function exportHeads({ store }: { store: Store }, caller: Caller, after = ''): Promise<HeadList> {
  requireAdmin(caller, "export the journals' heads");
  const rows = await store.journals.lastEvents(after, JOURNALS_A_PAGE);
  const heads = rows.map(({ journal_id, seq, mac, at, ended_at }) => ({
    state_id: journal_id,
    seq,
    mac,
    at: isoTime(ended_at ?? at),
  }));
  return { heads, next: heads[JOURNALS_A_PAGE - 1]?.state_id };
}

interface VerifyHeadsDeps extends JournalSource {
  config: LiveConfig;
  clock: Clock;
}

/** Each journal's hash chain must verify, and must contain its exported head. It may have grown since. */
export async function verifyHeads(
  deps: VerifyHeadsDeps,
  caller: Caller,
  heads: ExportedHead[],
): Promise<HeadsVerification> {
  requireAdmin(caller, "verify the journals' heads");
  const { config, clock } = deps;
  const keptSince = clock() - (config.current.retention ?? Infinity);
  const report: HeadsVerification = { journals: heads.length, events: 0, past_retention: 0, damaged: [] };
  for (const { state_id, seq, mac, at } of heads) {
    let found: string | undefined;
    const { tip, problem } = await walkChain(deps, state_id, (row) => {
      if (row.seq === seq) found = row.mac;
    });
    report.events += tip.seq;
    if (!problem && tip.seq === 0 && Date.parse(at) < keptSince) report.past_retention++;
    else if (problem !== undefined || found !== mac)
      report.damaged.push({ state_id, problem: problem ?? differenceOf(tip.seq, seq) });
  }
  return report;
}

function differenceOf(stored: number, exported: number): string {
  if (stored === 0) return 'the whole journal is missing';
  if (stored < exported) return `it had ${exported} events and now has ${stored}, so it was rolled back`;
  return `event ${exported} is not the one that was exported, so it was rolled back and has gone on differently`;
}
