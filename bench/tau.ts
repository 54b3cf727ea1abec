// Which calls in τ-bench's gold answers and recorded model runs the airline and retail examples' rules refuse.
import { existsSync } from 'node:fs';
import { printTable } from './support/report.ts';
import { answeredAsRecorded, type Domain, goldAnswers, openDesk, type Played } from './support/tau.ts';
import { recordedRuns, TAU_DATA, wasCarriedOut } from './support/tau.ts';

function refused(calls: Played[]): Played[] {
  return calls.filter(({ refusedBy }) => refusedBy);
}

function byReason(calls: Played[]): string {
  const reasons = refused(calls).map(({ refusedBy }) => refusedBy);
  return [...new Set(reasons)].map((one) => `${one} ${reasons.filter((other) => other === one).length}`).join(', ');
}

async function report(domain: Domain): Promise<void> {
  const desk = await openDesk(domain);
  try {
    const withoutRules = await desk.play(recordedRuns(domain), { inTask: false });
    const gold = (await desk.play(goldAnswers(domain))).filter(({ isWrite }) => isWrite);
    const recorded = await desk.play(recordedRuns(domain));
    const matching = recorded.filter(({ matches_gold }) => matches_gold === true);
    const others = recorded.filter(({ matches_gold }) => matches_gold === false);
    const groups = {
      'Gold writes': gold,
      'Recorded writes that match gold': matching,
      'Others that the backend carried out': others.filter(wasCarriedOut),
      'Others that the backend rejected': others.filter((call) => !wasCarriedOut(call)),
      'Recorded reads': recorded.filter(({ isWrite }) => !isWrite),
    };
    printTable(
      `${domain}: the mock gives ${withoutRules.filter(answeredAsRecorded).length} of ${withoutRules.length} recorded results`,
      Object.entries(groups).map(([name, calls]) => ({
        Calls: name,
        All: calls.length,
        Refused: refused(calls).length,
        'Held for approval': calls.filter(({ awaitsApproval }) => awaitsApproval).length,
        'Refused by': byReason(calls),
      })),
    );
    printTable(
      `${domain}: gold and gold-matching writes that are refused`,
      refused([...gold, ...matching]).map(({ script, name, refusedBy = '' }) => ({
        'Task or run': script,
        Tool: name,
        Rule: refusedBy,
      })),
    );
  } finally {
    await desk.close();
  }
}

export async function run(only = ''): Promise<void> {
  if (!existsSync(TAU_DATA)) return console.log(`There is no ${TAU_DATA}. Set TAU_DATA to the τ-bench data.`);
  for (const domain of ['airline', 'retail'] as const) if (domain.includes(only)) await report(domain);
}
