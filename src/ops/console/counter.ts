import type { JournalEvent } from '../../core/state/events.ts';
import type { State } from '../../core/state/state.ts';
import type { Catalogue } from '../../core/tools/catalogue.ts';
import { EVERYONE } from '../../infra/store/console.ts';
import type { Store } from '../../infra/store/store.ts';
import type { TallyRow } from '../../infra/store/tables.ts';
import type { RefusalRecord } from '../../lib/refusal.ts';
import type { Clock } from '../../lib/runtime.ts';
import { finishedCall } from '../telemetry/finished-call.ts';
import { addTally, countCall, countProblem, emptyTally, type Tally } from './tally.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const SAVE_EVERY_MS = 5000;

/** What the overview can show: `periods` of `span` milliseconds each. */
export const RANGES = { hour: { span: MINUTE, periods: 60 }, day: { span: HOUR, periods: 24 } } as const;

type Row = Omit<TallyRow, 'tally'> & { tally: Tally };
type RecentTally = Pick<Row, 'start' | 'owner' | 'task_type' | 'tool' | 'tally'>;

function causeOf(refusal: RefusalRecord): string {
  return typeof refusal.rule === 'string' ? refusal.rule : refusal.code;
}

interface CallCounterDeps {
  processId: string;
  store: Store;
  catalogue: Catalogue;
  clock: Clock;
}

/**
 * Counts this process's calls in memory, and saves the counts every few seconds. Each process writes rows of its own,
 * whole, so replicas add up and a write that is repeated counts nothing twice.
 */
export class CallCounter {
  readonly #processId: string;
  readonly #store: Store;
  readonly #catalogue: Catalogue;
  readonly #clock: Clock;
  /** What has been counted since the last save. */
  readonly #recent = new Map<string, RecentTally>();
  /** The rows of the periods that may still grow. */
  readonly #rows = new Map<string, Row>();
  readonly #unsaved = new Set<Row>();
  #saving: Promise<void> = Promise.resolve();
  #savedAt = 0;
  #prunedAt = 0;

  constructor(deps: CallCounterDeps) {
    this.#processId = deps.processId;
    this.#store = deps.store;
    this.#catalogue = deps.catalogue;
    this.#clock = deps.clock;
  }

  countEvents(events: JournalEvent[], state: State): void {
    for (const event of events) this.#count(event, events, state);
  }

  async catchUp(): Promise<void> {
    if (Math.abs(this.#clock() - this.#savedAt) >= SAVE_EVERY_MS) await this.save();
  }

  /** Resolves once all that has been counted is in the store. */
  save(): Promise<void> {
    const save = (): Promise<void> => this.#save();
    this.#saving = this.#saving.then(save, save);
    return this.#saving;
  }

  #count(event: JournalEvent, appended: JournalEvent[], state: State): void {
    const { type, data, journalId: audit_id, seq, at } = event;
    if (type === 'call.refused') {
      // An unknown tool name is text that the caller chose, so it is not stored.
      const tool = this.#catalogue.get(data.tool) ? data.tool : '';
      countProblem(this.#tallyOf(state, tool), { audit_id, seq, at, tool, kind: 'refusal', cause: causeOf(data) });
    }
    if (type !== 'call.finished' || !finishedCall(event, appended, state)) return;
    const { tool, status, refusal } = data;
    const tally = this.#tallyOf(state, tool);
    countCall(tally, data.duration_ms);
    if (status === 'success') return;
    const kind = status === 'degraded' ? 'fallback' : 'failure';
    countProblem(tally, { audit_id, seq, at, tool, kind, cause: refusal ? causeOf(refusal) : status });
  }

  #tallyOf({ origin, task }: State, tool: string): Tally {
    const minute = Math.floor(this.#clock() / MINUTE);
    const owner = origin?.owner ?? EVERYONE;
    const task_type = task?.type ?? '';
    const key = `${minute}\n${owner}\n${task_type}\n${tool}`;
    let recent = this.#recent.get(key);
    if (!recent) {
      recent = { start: minute * MINUTE, owner, task_type, tool, tally: emptyTally() };
      this.#recent.set(key, recent);
    }
    return recent.tally;
  }

  #addToRows({ start: minute, owner: key, task_type, tool, tally }: RecentTally): void {
    for (const { span } of Object.values(RANGES)) {
      for (const owner of new Set([key, EVERYONE])) {
        const rowKey = { span, start: minute - (minute % span), owner, task_type, tool, process: this.#processId };
        const name = Object.values(rowKey).join('\n');
        const row = this.#rows.get(name) ?? { ...rowKey, tally: emptyTally() };
        addTally(row.tally, tally);
        this.#rows.set(name, row);
        this.#unsaved.add(row);
      }
    }
  }

  async #save(): Promise<void> {
    const now = this.#clock();
    this.#savedAt = now;
    for (const recent of this.#recent.values()) this.#addToRows(recent);
    this.#recent.clear();
    if (this.#unsaved.size === 0) return;
    await this.#store.console.putTallies(
      [...this.#unsaved].map((row) => ({ ...row, tally: JSON.stringify(row.tally) })),
    );
    this.#unsaved.clear();
    for (const [name, { start, span }] of this.#rows) if (start + span + MINUTE < now) this.#rows.delete(name);
    if (now - this.#prunedAt < MINUTE) return;
    this.#prunedAt = now;
    for (const { span, periods } of Object.values(RANGES))
      await this.#store.console.removeTallies(span, now - span * (periods + 1));
  }
}
