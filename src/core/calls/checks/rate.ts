import { secondsToWait, SlidingWindows, type Rate } from '../../../lib/rate-limit.ts';
import { type Refusal, refuse } from '../../../lib/refusal.ts';
import type { Check } from '../types.ts';

function unlessRoom(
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
  return unlessRoom(
    tool.name,
    'in one task',
    rate,
    tx.state.calls.ofTool(tool.name).at(-rate.count)?.startedAt,
    tx.now,
  );
};

/** All the callers of this process together call a tool no more often than its `total_rate`. */
export class TotalRates {
  readonly #calls = new SlidingWindows();

  readonly check: Check = ({ tool, tx }) => {
    const { total_rate: rate } = tool.settings;
    return rate && unlessRoom(tool.name, 'by all callers together', rate, this.#calls.oldest(tool.name, rate), tx.now);
  };

  count(tool: string, rate: Rate | undefined, now: number): void {
    if (rate) this.#calls.count(tool, rate, now);
  }
}
