/** Each latency bucket is this much wider than the one before, which bounds the error of a percentile. */
const GROWTH = 1.05;
const LOG_GROWTH = Math.log(GROWTH);
const PROBLEMS_KEPT = 10;

/** A call that was refused, failed, or was answered by a fallback, and where to read about it. */
export interface CallProblem {
  audit_id: string;
  seq: number;
  at: number;
  tool: string;
  kind: 'refusal' | 'failure' | 'fallback';
  /** The rule, or else the code. */
  cause: string;
}

/** The counts for a group of calls. It is stored as JSON, and holds no personal data. */
export interface Tally {
  /** The calls that were sent or answered by a fallback. Refused calls are not among them. */
  calls: number;
  failures: number;
  fallbacks: number;
  refusals: number;
  /** Counts by latency bucket. */
  latency: Record<number, number>;
  /** Counts of refusals by cause. */
  causes: [string, number][];
  /** The latest, newest first. */
  problems: CallProblem[];
}

export function emptyTally(): Tally {
  return { calls: 0, failures: 0, fallbacks: 0, refusals: 0, latency: {}, causes: [], problems: [] };
}

export function countCall(tally: Tally, ms: number): void {
  const bucket = Math.round(Math.log1p(Math.max(ms, 0)) / LOG_GROWTH);
  tally.calls++;
  tally.latency[bucket] = (tally.latency[bucket] ?? 0) + 1;
}

export function countProblem(tally: Tally, problem: CallProblem): void {
  tally[`${problem.kind}s`]++;
  if (problem.kind === 'refusal') countCause(tally, problem.cause, 1);
  tally.problems.unshift(problem);
  if (tally.problems.length > PROBLEMS_KEPT) tally.problems.pop();
}

function countCause({ causes }: Tally, cause: string, count: number): void {
  const known = causes.find(([name]) => name === cause);
  if (known) known[1] += count;
  else causes.push([cause, count]);
}

export function addTally(sum: Tally, more: Tally): void {
  sum.calls += more.calls;
  sum.failures += more.failures;
  sum.fallbacks += more.fallbacks;
  sum.refusals += more.refusals;
  for (const bucket in more.latency) sum.latency[bucket] = (sum.latency[bucket] ?? 0) + (more.latency[bucket] ?? 0);
  for (const [cause, count] of more.causes) countCause(sum, cause, count);
  if (more.problems.length > 0)
    sum.problems = [...more.problems, ...sum.problems].sort((a, b) => b.at - a.at).slice(0, PROBLEMS_KEPT);
}

/** The whole milliseconds within which `share` of the calls ended. */
export function percentile({ calls, latency }: Tally, share: number): number | null {
  let seen = 0;
  // Integer keys are listed in ascending order.
  for (const [bucket, count] of Object.entries(latency)) {
    seen += count;
    if (seen >= calls * share) return Math.round(Math.expm1(Number(bucket) * LOG_GROWTH));
  }
  return null;
}
