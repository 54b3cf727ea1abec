import type { Core } from '../core.ts';
import { readableId } from '../ids.ts';
import type { Draft } from '../journal/draft.ts';
import type { Cause, Ending, EventData } from '../journal/events.ts';
import { bySystem, skipIfDamaged } from '../journal/journals.ts';
import { Refusal, refuse } from '../refusal.ts';
import type { Doubts } from './checks/doubt.ts';
import type { Call } from './log.ts';
import { answerOf } from './results.ts';
import type { CallResult } from './types.ts';

/** One sending of a call. It names the call by value, since the fold may be reloaded while the tool runs. */
export interface Dispatch {
  journalId: string;
  seq: number;
  start: EventData['call.started'];
  cause: Cause;
}

/** Records how a call ended. A write that may have run and may not be repeated is put to a person. */
export function recordEnding(draft: Draft, call: Call, ending: Ending, durationMs = draft.now - call.startedAt): void {
  const { tool_call_id, tool, args, user_id, version, print, idempotent } = call.start;
  const doubt = draft.state.approvals.doubting(tool_call_id);
  let { refusal } = ending;
  const approval_id = ending.status === 'unknown' && !idempotent ? readableId('ap', draft.now) : undefined;
  if (refusal && ending.status === 'unknown') {
    const next = approval_id
      ? 'Do not try it again: a person has been asked to find out.'
      : 'It is safe to repeat under the same tool_call_id.';
    refusal = { ...refusal, hint: `The write may have run. ${next}`, outcome: 'unknown', approval_id };
  }
  const { status, result, attempts } = ending;
  draft.record('call.finished', {
    call: call.seq,
    tool_call_id,
    tool,
    status,
    duration_ms: durationMs,
    attempts,
    result,
    refusal,
  });
  if (doubt) draft.record('approval.decided', { approval_id: doubt.id, decision: 'settled' });
  if (approval_id) {
    const reasons = [{ message: refusal?.message ?? '' }];
    draft.record('approval.opened', {
      approval_id,
      kind: 'unknown_outcome',
      tool_call_id,
      tool,
      args,
      user_id,
      version,
      print,
      reasons,
    });
  }
}

/** Gets the end of every call into its journal: now, once the store is back, or on behalf of a process that died. */
export class Endings {
  readonly #core: Core;
  readonly #doubts: Doubts;
  readonly #unrecorded: { dispatch: Dispatch; ending: Ending; durationMs: number }[] = [];

  constructor(core: Core, doubts: Doubts) {
    this.#core = core;
    this.#doubts = doubts;
  }

  /** Gives the caller's answer once it is stored. If the store fails, the ending is kept until it can be. */
  async record(dispatch: Dispatch, ending: Ending, durationMs: number): Promise<CallResult | Refusal> {
    const { journalId, seq, start, cause } = dispatch;
    if (ending.status === 'unknown') this.#doubts.suspect(start.print);
    try {
      return await this.#core.journals.decide(journalId, cause, (draft) => {
        const again = start.effect === 'write' ? draft.useSubject() : undefined;
        if (again) return again;
        const call = draft.state.calls.at(journalId, seq);
        if (call?.start.process !== start.process || call.start.dispatch !== start.dispatch) {
          return refuse('conflict', 'This call was sent again while this sending was under way.', {
            hint: 'Repeat it for the result.',
          });
        }
        // Another process may have given this one up for dead, or a person may have decided. A real result is the truth.
        const isNews = call.status === 'running' || (call.status !== ending.status && ending.status !== 'unknown');
        if (isNews) recordEnding(draft, call, ending, durationMs);
        return answerOf(call, ending.result);
      });
    } catch (error) {
      if (error instanceof Refusal && error.code === 'store_unavailable')
        this.recordLater(dispatch, ending, durationMs);
      throw error;
    }
  }

  recordLater(dispatch: Dispatch, ending: Ending, durationMs = 0): void {
    this.#unrecorded.push({ dispatch, ending, durationMs });
  }

  /** Records the endings that the store could not take, and ends the calls of processes that are gone. */
  async catchUp(): Promise<void> {
    const { store, processId } = this.#core;
    const settle = (work: Promise<unknown>): Promise<unknown> => work.catch(skipIfDamaged);
    await Promise.all(
      this.#unrecorded
        .splice(0)
        .map(({ dispatch, ending, durationMs }) => settle(this.record(dispatch, ending, durationMs))),
    );
    const rows = await store.processes.unsettled(processId);
    this.#doubts.refresh(rows.flatMap(({ hold }) => hold ?? []));
    await Promise.all(
      rows.filter(({ orphan }) => orphan).map((row) => settle(this.#giveUp(row.journal_id, row.seq, row.process))),
    );
  }

  #giveUp(journalId: string, seq: number, process: string | null): Promise<void> {
    return this.#core.journals.decide(journalId, bySystem(), (draft) => {
      const call = draft.state.calls.at(journalId, seq);
      if (call?.status !== 'running' || call.start.process !== process) return;
      const isWrite = call.start.effect === 'write';
      const again = isWrite ? draft.useSubject() : undefined;
      if (again) return again;
      const refusal = refuse('server_failed', `Taskward stopped while ${call.start.tool} was running.`).toRecord();
      recordEnding(draft, call, { status: isWrite ? 'unknown' : 'failed', refusal });
    });
  }
}
