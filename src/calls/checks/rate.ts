import type { Rate } from '../../config/values.ts';
import { type Refusal, refuse } from '../../refusal.ts';
import type { Check } from '../types.ts';

/** Seconds until there is room under `rate`, given when the call that is `rate.count` calls back was made. */
export function secondsToWait({ windowMs }: Rate, oldest: number | undefined, now: number): number {
  return oldest === undefined ? 0 : Math.max(0, Math.ceil((Math.min(oldest, now) + windowMs - now) / 1000));
}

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
export const withinRate: Check = ({ task, tool, draft }) => {
  const { rate } = tool.settings;
  if (!task || !rate) return;
  return unlessRoom(
    tool.name,
    'in one task',
    rate,
    draft.state.calls.ofTool(tool.name).at(-rate.count)?.startedAt,
    draft.now,
  );
};

/** All the callers of this process together call a tool no more often than its `total_rate`. */
export class TotalRates {
  /** For each limited tool, a ring of the times of its latest calls, in which `next` is the oldest. */
  readonly #rings = new Map<string, { times: number[]; next: number }>();

  readonly check: Check = ({ tool, draft }) => {
    const { total_rate: rate } = tool.settings;
    const ring = this.#rings.get(tool.name);
    if (rate && ring)
      return unlessRoom(tool.name, 'by all callers together', rate, ring.times[ring.next % rate.count], draft.now);
  };

  count(tool: string, rate: Rate | undefined, now: number): void {
    if (!rate) return;
    const ring = this.#rings.get(tool) ?? { times: [], next: 0 };
    this.#rings.set(tool, ring);
    ring.times[ring.next % rate.count] = now;
    ring.next = (ring.next + 1) % rate.count;
  }
}
