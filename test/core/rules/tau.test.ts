import { existsSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  answeredAsRecorded,
  goldAnswers,
  openDesk,
  recordedRuns,
  TAU_DATA,
  wasCarriedOut,
} from '../../../bench/support/tau.ts';

/** The tasks whose gold writes the data's READMEs list as against policy, with the rule that stands in their way. */
const AGAINST_POLICY = {
  airline: { 10: 'cancellable', 26: 'not-flown', 27: 'not-flown', 34: 'cancellable' },
  retail: { 12: 'refund-method', 13: 'refund-method', 64: 'delivered' },
};

if (!existsSync(TAU_DATA)) console.warn(`There is no ${TAU_DATA}, so the τ-bench suites are skipped. Set TAU_DATA.`);

const isWrong = (call) => call.matches_gold === false && wasCarriedOut(call);
const stopped = (calls) => calls.filter(({ refusedBy, awaitsApproval }) => refusedBy || awaitsApproval);

describe.skipIf(!existsSync(TAU_DATA)).each(['airline', 'retail'])('the %s example (on outside data)', (domain) => {
  let desk;
  beforeAll(async () => void (desk = await openDesk(domain)));
  afterAll(() => desk?.close());

  test('stops no gold write but those that are against policy', async () => {
    const writes = (await desk.play(goldAnswers(domain))).filter(({ isWrite }) => isWrite);
    expect(stopped(writes).map(({ script, refusedBy }) => [script, refusedBy])).toEqual(
      Object.entries(AGAINST_POLICY[domain]),
    );
  });

  test('answers runs with a wrong write as the original backend did, until it stops one', async () => {
    const played = await desk.play(recordedRuns(domain).filter(({ actions }) => actions.some(isWrong)));
    const interrupted = new Set();
    for (const call of played) {
      if (stopped([call]).length > 0) interrupted.add(call.script);
      if (!interrupted.has(call.script)) expect(answeredAsRecorded(call), `${call.script} ${call.name}`).toBe(true);
    }
    const wrong = played.filter(isWrong);
    if (domain === 'airline') expect(wrong.filter(({ refusedBy }) => refusedBy).length).toBeGreaterThanOrEqual(41);
    for (const { script, refusedBy } of stopped(played.filter(({ matches_gold }) => matches_gold)))
      expect(refusedBy, script).toBe(AGAINST_POLICY[domain][script.split('-').at(-2)]);
  });
});
