import { setTimeout as sleep } from 'node:timers/promises';
import type { Change } from '../../infra/store/changes.ts';
import type { Store } from '../../infra/store/store.ts';
import { bySystem, type Journals, skipIfDamaged } from '../journal/journals.ts';
import type { JournalTransaction } from '../journal/transaction.ts';
import { type CallRef, isAnsweredWrite } from '../state/calls.ts';
import type { ClientConnection, Recipient } from './recipient.ts';

/** Receipts are stored in batches, so that they cost a call no disk sync of its own. */
const BATCH_MS = 25;
const POLL_MS = 20;
/** It must exceed the time that it takes to notice that a replica has died. */
const LONGEST_WAIT_MS = 15_000;

/** Records that the answer to a write may not have reached anyone, so that a retry is given it. */
export function recordUndelivered(tx: JournalTransaction, { journalId, seq }: CallRef): void {
  const call = tx.state.calls.at(journalId, seq);
  if (call && isAnsweredWrite(call) && !call.undelivered && !tx.state.erased)
    tx.record('call.undelivered', { call: seq, tool_call_id: call.start.tool_call_id, tool: call.start.tool });
  else if (call?.status !== 'running' && call?.status !== 'unknown')
    tx.changes.push(removalOfUnsettledRow({ journalId, seq }));
}

function removalOfUnsettledRow({ journalId, seq }: CallRef): Change {
  return { table: 'unsettled', remove: { journal_id: journalId, seq } };
}

/**
 * Tracks whether the answers to writes reached their callers. A write keeps its row in the `unsettled` table while its
 * answer is being given. A receipt is the removal of that row, in the next batch after the answer went to a caller who
 * was still waiting. A row that outlives its process therefore marks an answer that may have been lost in a crash.
 */
export class Receipts {
  readonly #store: Store;
  readonly #journals: Journals;
  readonly #delivered: CallRef[] = [];
  readonly #lost: CallRef[] = [];
  #timer: NodeJS.Timeout | undefined;
  #saving: Promise<unknown> = Promise.resolve();

  constructor(store: Store, journals: Journals) {
    this.#store = store;
    this.#journals = journals;
  }

  /** Notes whether the answer to a write, which is about to be written to its caller, can be assumed to arrive. */
  note(recipient: Recipient, client: ClientConnection | undefined, isAnswered: boolean): void {
    const call = recipient.receiptFor;
    if (!call) return;
    const noteLost = (): void => {
      this.#lost.push(call);
      void this.save();
    };
    if (!isAnswered || !recipient.isLikelyToReceive) return noteLost();
    this.#delivered.push(call);
    this.#timer ??= setTimeout(() => void this.save(), BATCH_MS).unref();
    client?.onLateCancel?.(noteLost);
  }

  /** Stores the pending receipts. It never rejects: what the store does not take is kept for the next time. */
  async save(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const [delivered, lost] = [this.#delivered.splice(0), this.#lost.splice(0)];
    const saves = lost.map((call) =>
      this.#journals
        .decide(call.journalId, bySystem(), (tx) => recordUndelivered(tx, call))
        .catch(skipIfDamaged)
        .catch(() => void this.#lost.push(call)),
    );
    if (delivered.length > 0)
      saves.push(
        this.#journals
          .storeRows(delivered.map(removalOfUnsettledRow))
          .catch(() => void this.#delivered.push(...delivered)),
      );
    await (this.#saving = Promise.all([this.#saving, ...saves]).then(() => {}));
  }

  /** Waits until the answer to a write is known to have arrived or been lost. Gives false if that takes too long. */
  async awaitKnown({ journalId, seq }: CallRef): Promise<boolean> {
    for (const deadline = performance.now() + LONGEST_WAIT_MS; performance.now() < deadline; await sleep(POLL_MS)) {
      await this.save();
      if (!(await this.#store.processes.isUnsettled(journalId, seq))) return true;
    }
    return false;
  }
}
