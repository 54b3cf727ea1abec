import { secondsToWait, SlidingWindows, type Rate } from '../../../lib/rate-limit.ts';
import { type Refusal, refuse } from '../../../lib/refusal.ts';
import type { Tool } from '../../tools/tool.ts';
import type { Check, CheckContext } from '../types.ts';

function checkRate(
  tool: string,
  scope: string,
  rate: Rate,
  oldest: number | undefined,
  now: number,
): Refusal | undefined {
  const wait = secondsToWait(rate, oldest, now);
  if (wait === 0) return;
  return refuse('rate_limited', `${tool} may be called ${rate.count} times in ${rate.windowMs / 1000} s ${scope}.`, {
    hint: `Use the results you have, or try again in ${wait} s.`,
    retry_after: wait,
  });
}

/** A task calls a tool no more often than its `rate`. */
export const withinRate: Check = ({ task, tool, tx }) => {
  const { rate } = tool.settings;
  if (!task || !rate) return;
  return checkRate(tool.name, 'in one task', rate, tx.state.calls.ofTool(tool.name).at(-rate.count)?.startedAt, tx.now);
};

/** All the callers of this process together call a tool no more often than its `total_rate`. Fact lookups count too. */
export class TotalRates {
  readonly #calls = new SlidingWindows();

  readonly check = ({ tool, tx }: Pick<CheckContext, 'tool' | 'tx'>): Refusal | undefined => {
    const { total_rate: rate } = tool.settings;
    return rate && checkRate(tool.name, 'by all callers together', rate, this.#calls.oldest(tool.name, rate), tx.now);
  };

  /** To be called in the same turn as the check that passed, so that requests that race cannot all pass. */
  count({ name, settings }: Tool, now: number): void {
    if (settings.total_rate) this.#calls.count(name, settings.total_rate, now);
  }
}
