import type { LiveConfig } from '../../config/live.ts';
import { type Caller, requireKey } from '../../core/auth/caller.ts';
import { visibilityOf } from '../../core/auth/visibility.ts';
import type { Store } from '../../infra/store/store.ts';
import type { Figures, Overview, OverviewRequest } from '../../lib/contracts/console.ts';
import type { Clock } from '../../lib/runtime.ts';
import { isoTime } from '../../lib/time.ts';
import { type CallCounter, RANGES } from './counter.ts';
import { addTally, emptyTally, percentile, type Tally } from './tally.ts';

const LISTED = 10;

function figuresOf(tally: Tally): Figures {
  const { calls, failures, fallbacks, refusals } = tally;
  return { calls, failures, fallbacks, refusals, p50_ms: percentile(tally, 0.5), p95_ms: percentile(tally, 0.95) };
}

function worstFirst(a: Figures, b: Figures): number {
  const unanswered = b.failures + b.fallbacks - (a.failures + a.fallbacks);
  return unanswered || b.refusals - a.refusals || (b.p95_ms ?? 0) - (a.p95_ms ?? 0);
}

interface OverviewDeps {
  config: LiveConfig;
  store: Store;
  clock: Clock;
}

/** The figures of the calls in the journals that the caller may see. */
export async function overviewOf(
  { store, config, clock }: OverviewDeps,
  counter: CallCounter,
  caller: Caller,
  { range }: OverviewRequest,
): Promise<Overview> {
  requireKey(caller, 'read the overview');
  const { span, periods: length } = RANGES[range];
  const since = (Math.floor(clock() / span) - length + 1) * span;
  await counter.save();

  const periods = Array.from({ length }, emptyTally);
  const tools = new Map<string, Tally>();
  for (const row of await store.console.tallies(span, since, visibilityOf(caller, config.current))) {
    const tally = JSON.parse(row.tally) as Tally;
    const ofTool = tools.get(row.tool) ?? emptyTally();
    tools.set(row.tool, ofTool);
    addTally(ofTool, tally);
    // Another replica's clock may be ahead.
    addTally(periods[Math.min((row.start - since) / span, length - 1)] as Tally, tally);
  }
  const total = emptyTally();
  for (const period of periods) addTally(total, period);
  tools.delete('');

  return {
    total: figuresOf(total),
    periods: periods.map((tally, index) => ({ start: isoTime(since + index * span), ...figuresOf(tally) })),
    tools: [...tools]
      .map(([tool, tally]) => ({ tool, ...figuresOf(tally) }))
      .sort(worstFirst)
      .slice(0, LISTED),
    causes: total.causes
      .sort((a, b) => b[1] - a[1])
      .slice(0, LISTED)
      .map(([cause, refusals]) => ({ cause, refusals })),
    problems: total.problems.map((problem) => ({ ...problem, at: isoTime(problem.at) })),
  };
}
