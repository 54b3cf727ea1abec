import { setImmediate as nextTurn } from 'node:timers/promises';
import type { CallResult } from '../../../core/calls/types.ts';
import type { JournalTransaction } from '../../../core/journal/transaction.ts';
import { mayHaveWritten } from '../../../core/state/calls.ts';
import { fingerprintField, fingerprintIn } from '../../../core/state/fingerprint.ts';
import { fingerprint } from '../../../lib/ids.ts';
import type { JsonObject } from '../../../lib/json.ts';
import { Refusal, refuse } from '../../../lib/refusal.ts';
import { toPlainJson } from '../checkpoints/channels.ts';
import { type Execution, HeldCall, isRunnerFailure } from '../execution.ts';

/** Records a step's value in the same append as the event that it comes from. */
export type RecordStep = (tx: JournalTransaction, value: unknown) => void;

export interface Supervisor {
  /** Notes that the node waits for a person, and gives what stops it. */
  hold(approvalId?: string): Error;
  /** Fails the run, whatever the node then does. */
  fail(refusal: Refusal): Refusal;
  /** Throws if the run has been failed. */
  check(): void;
}

interface Naming {
  /** The author's name for the step. */
  key?: string;
  /** Whether it changes something, and so counts as a write when a retry is planned. */
  lasts?: boolean;
}

interface Taken extends Naming {
  key: string;
  /** For a call. */
  callId?: string;
  error?: unknown;
}

/** The steps of one attempt of a node. Each is named by its place, so that the next attempt or replay finds it. */
export class Steps {
  readonly #execution: Execution;
  readonly #supervisor: Supervisor;
  readonly #taskId: string;
  readonly #taken: Taken[] = [];
  #ordinal = 0;
  #held = false;
  #closed = false;
  #delivered: Promise<unknown> = Promise.resolve();

  constructor(execution: Execution, taskId: string, supervisor: Supervisor) {
    this.#execution = execution;
    this.#taskId = taskId;
    this.#supervisor = supervisor;
  }

  /** Does `work` once. `what` is all that the work depends on, and a replay must give the same. */
  once<T>(what: [name: string, ...unknown[]], naming: Naming, work: (keep: RecordStep) => Promise<T>): Promise<T> {
    const execution = this.#execution;
    return this.#take(what, naming, async ({ key }, stepFingerprint) => {
      let kept: { value: unknown } | undefined;
      const keep: RecordStep = (tx, value) => {
        kept = { value: toPlainJson(value) };
        tx.record('step.recorded', { run_id: execution.runId, key, ...fingerprintField(stepFingerprint), ...kept });
      };
      const value = await work(keep);
      if (!kept) await execution.decide((tx) => keep(tx, value));
      return structuredClone(kept?.value) as T;
    });
  }

  /** A call's result is replayed from the ledger. */
  call<T>(tool: string, args: JsonObject, named: string | undefined, read: (result: CallResult) => T): Promise<T> {
    return this.#take(
      [tool, args],
      { key: named },
      async (taken) => {
        const callId = taken.callId as string;
        const earlier = this.#execution.state.calls.withId(callId);
        // A write that may have run despite its error is not tried again, even in other words: it gives that error.
        const asked = earlier?.effectOfError && earlier.start.tool === tool ? earlier.start.args : args;
        const answer = await this.#execution.call(callId, tool, asked);
        if (answer instanceof HeldCall) throw this.#hold(answer.approvalId);
        if (answer instanceof Refusal) throw answer.code === 'call_id_reused' ? this.#diverged(tool) : answer;
        return answer;
      },
      read,
    );
  }

  /**
   * The steps that a retry takes afresh: the one that failed, and those after the last write that may stand. What led
   * up to a write is replayed, so that the write is asked for in the same words and found in the ledger.
   */
  toRedo(error: unknown): string[] {
    const { calls } = this.#execution.state;
    const lastWrite = this.#taken.findLastIndex(({ callId, lasts, error: failure }) => {
      const call = callId === undefined ? undefined : calls.withId(callId);
      return call ? mayHaveWritten(call) : lasts && !failure;
    });
    return this.#taken.filter((taken, index) => index > lastWrite || taken.error === error).map(({ key }) => key);
  }

  /** Ends the attempt: it starts no further step, and those under way are waited for. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#delivered;
  }

  #take<R, T = R>(
    what: [name: string, ...unknown[]],
    { key: named, lasts }: Naming,
    work: (taken: Taken, stepFingerprint: string) => Promise<R>,
    read?: (result: R) => T,
  ): Promise<T> {
    // What is left of an attempt that has failed must not act beside the next one.
    if (this.#closed) return new Promise(() => {});
    const key = `step-${named === undefined ? `${this.#taskId}-${++this.#ordinal}` : fingerprint(this.#execution.runId, named)}`;
    const taken: Taken = { key, lasts, callId: read && this.#callIdFor(key) };
    this.#taken.push(taken);
    const outcome = this.#execution
      .track(this.#outcomeOf(taken, what, work))
      .then((result) => (read ? read(result) : (result as unknown as T)));
    const settled = outcome.catch((error: unknown) => (taken.error = error));
    // Results come back in the order of their steps, a turn apart, so concurrent code takes the same path on a replay.
    this.#delivered = Promise.all([settled, this.#delivered]).then(() => nextTurn());
    const result = this.#delivered.then(() => outcome);
    // A node may start several steps before it awaits any, and an unheard rejection would end the process.
    result.catch(() => {});
    return result;
  }

  async #outcomeOf<R>(
    taken: Taken,
    what: [string, ...unknown[]],
    work: (taken: Taken, stepFingerprint: string) => Promise<R>,
  ): Promise<R> {
    const execution = this.#execution;
    this.#supervisor.check();
    if (this.#held) throw this.#hold();
    const stepFingerprint = fingerprint(what);
    const recorded = execution.state.runs.steps.get(taken.key);
    // The step in this place was a call, and this one is not.
    const wasCall = !taken.callId && execution.state.calls.withId(this.#callIdFor(taken.key));
    if (wasCall || (recorded && fingerprintIn(recorded) !== stepFingerprint)) throw this.#diverged(what[0]);
    if (recorded?.refusal) throw Refusal.from(recorded.refusal);
    if (recorded) return structuredClone(recorded.value) as R;
    try {
      return await work(taken, stepFingerprint);
    } catch (error) {
      if (error instanceof Refusal && !isRunnerFailure(error) && error.code !== 'replay_diverged')
        await execution.record('step.recorded', {
          key: taken.key,
          ...fingerprintField(stepFingerprint),
          refusal: error.toRecord(),
        });
      throw error;
    }
  }

  /** A step that is taken afresh gets a new id, unless it has made a write that may stand. */
  #callIdFor(key: string): string {
    const { runs, calls } = this.#execution.state;
    for (let redone = 0; ; redone++) {
      const id = redone === 0 ? key : `${key}.${redone}`;
      const call = calls.withId(id);
      if (redone === runs.timesRedone(key) || (call && mayHaveWritten(call))) return id;
    }
  }

  #hold(approvalId?: string): Error {
    this.#held = true;
    return this.#supervisor.hold(approvalId);
  }

  #diverged(name: string): Refusal {
    return this.#supervisor.fail(
      refuse('replay_diverged', `A node ran again and asked for ${name} differently than the journal records.`, {
        hint: 'Its code has changed, or it depends on the time or on chance. Put such values in `task.step`.',
      }),
    );
  }
}
