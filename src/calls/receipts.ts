import { setTimeout as sleep } from 'node:timers/promises';
import { bySystem, type Journals, skipIfDamaged } from '../journal/journals.ts';
import type { Draft } from '../journal/draft.ts';
import type { Clock } from '../runtime.ts';
import type { Change } from '../store/changes.ts';
import type { Store } from '../store/store.ts';
import { type CallRef, isAnsweredWrite } from './log.ts';
import type { CallRequest } from './types.ts';

/** Stock clients give up after 5 seconds or more, and some of them without a word. */
const PROMPT_MS = 4000;
/** Receipts are stored together, so that they cost a call no sync of its own. */
const BATCH_MS = 25;
const POLL_MS = 20;
/** Longer than it takes to notice that a replica has died. */
const LONGEST_WAIT_MS = 15_000;

/** One caller's wait for the answer to a call. */
export class Recipient {
  /** The write whose answer this caller is being given, which then needs a receipt. */
  given: CallRef | undefined;
  readonly arrivedAt: number;
  readonly #request: CallRequest;
  readonly #clock: Clock;
  readonly #deadline: number;

  /** A run reads its answers from the journal, and so is `patient`. */
  constructor(request: CallRequest, clock: Clock, patient: boolean) {
    this.#request = request;
    this.#clock = clock;
    this.arrivedAt = clock();
    this.#deadline = patient ? Infinity : this.arrivedAt + PROMPT_MS;
  }

  get hasLeft(): boolean {
    return !!(this.#request.signal?.aborted || this.#request.client?.hasHungUp());
  }

  /** Whether an answer that is given now can be taken to arrive. */
  get isListening(): boolean {
    return !this.hasLeft && this.#clock() <= this.#deadline;
  }
}

/** Records that the answer to a write may not have reached anyone, so that a retry is given it. */
export function recordUndelivered(draft: Draft, { journalId, seq }: CallRef): void {
  const call = draft.state.calls.at(journalId, seq);
  if (call && isAnsweredWrite(call) && !call.undelivered && !draft.state.erased)
    draft.record('call.undelivered', { call: seq, tool_call_id: call.start.tool_call_id, tool: call.start.tool });
  else if (call?.status !== 'running' && call?.status !== 'unknown') draft.changes.push(receiptFor({ journalId, seq }));
}

function receiptFor({ journalId, seq }: CallRef): Change {
  return { table: 'unsettled', remove: { journal_id: journalId, seq } };
}

/**
 * Keeps track of whether the answers to writes arrived. A write stays in the `unsettled` table until its answer has
 * left this process, so a crash just before that leaves a row by which the answer is known to be lost.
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

  delivered(call: CallRef): void {
    this.#delivered.push(call);
    this.#timer ??= setTimeout(() => void this.save(), BATCH_MS).unref();
  }

  lost(call: CallRef): void {
    this.#lost.push(call);
    void this.save();
  }

  /** Never rejects. What the store does not take is kept for the next time. */
  async save(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const [delivered, lost] = [this.#delivered.splice(0), this.#lost.splice(0)];
    const saves = lost.map((call) =>
      this.#journals
        .decide(call.journalId, bySystem(), (draft) => recordUndelivered(draft, call))
        .catch(skipIfDamaged)
        .catch(() => void this.#lost.push(call)),
    );
    if (delivered.length > 0)
      saves.push(this.#journals.store(delivered.map(receiptFor)).catch(() => void this.#delivered.push(...delivered)));
    await (this.#saving = Promise.all([this.#saving, ...saves]).then(() => {}));
  }

  /** Waits until the journal says whether an answer was lost. Gives false if it still does not say. */
  async settled({ journalId, seq }: CallRef): Promise<boolean> {
    for (const deadline = performance.now() + LONGEST_WAIT_MS; performance.now() < deadline; await sleep(POLL_MS)) {
      await this.save();
      if (!(await this.#store.processes.isUnsettled(journalId, seq))) return true;
    }
    return false;
  }
}
