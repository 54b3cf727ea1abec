import { ok } from 'node:assert';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { within } from '../../src/lib/delays.ts';

const SEED = Number(process.env.SEED ?? 1);
const TOTAL_MS = Number(process.env.FUZZ_MINUTES ?? 0) * 60_000;
const HANG_MS = 60_000;
/** The time limit is for shrinking, which is slow if each try hangs. */
const OPTIONS = { unbiased: true, interruptAfterTimeLimit: 5 * HANG_MS };

/** What V8 says when code meets a value that it did not expect. No message for a user should hold it. */
const SLIP =
  /Cannot (read|set) propert|Cannot (convert|destructure|mix|use 'in')|is not (a function|iterable)|Maximum call stack|serialize a BigInt|URI malformed|Invalid (time value|array length)/;

export function checkMessage(text) {
  ok(!SLIP.test(text), `An error was not foreseen: ${text.slice(Math.max(0, text.search(SLIP) - 300)).slice(0, 900)}`);
}

function runAsync({ inputs, check }, options) {
  const checkInTime = async (input) => {
    const ended = check(input).then(() => true);
    ok(await within(HANG_MS, ended), 'It hangs.');
  };
  return fc.check(fc.asyncProperty(inputs, checkInTime), options);
}

/** Only a `vm` timeout can interrupt synchronous code. It starts a thread, so there is one for the whole round. */
function runSync({ inputs, checkSync }, options) {
  let last;
  const property = fc.property(inputs, (input) => {
    last = input;
    checkSync(input);
  });
  try {
    return runInNewContext('run()', { run: () => fc.check(property, options) }, { timeout: HANG_MS });
  } catch (error) {
    return { failed: true, counterexample: [last], errorInstance: error };
  }
}

/**
 * Declares a test that tries a round of `cases` inputs. `setUp` gives `{inputs, check or checkSync, finish?}`. With
 * `FUZZ_MINUTES`, rounds with the following seeds go on for `percent` of that time. Each round is set up anew, so that
 * its seed alone repeats it.
 */
export function fuzz(name, { cases, percent }, setUp) {
  const duration = (TOTAL_MS * percent) / 100;
  test(name, { timeout: duration + 10 * HANG_MS }, async () => {
    const end = Date.now() + duration;
    let seed = SEED;
    do {
      const target = await setUp();
      const run = await (target.checkSync ? runSync : runAsync)(target, { seed, numRuns: cases, ...OPTIONS });
      if (run.failed)
        throw new Error(`SEED=${seed} fails on ${fc.stringify(run.counterexample?.[0])}`, { cause: run.errorInstance });
      expect(run.numRuns).toBe(cases);
      await target.finish?.();
      seed++;
    } while (Date.now() < end);
    if (duration > 0) console.log(`${expect.getState().currentTestName}: ${(seed - SEED) * cases} cases`);
  });
}
