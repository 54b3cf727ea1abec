import { Groups } from '../groups.ts';
import type { EndStatus, EventData, EventOf, JournalEvent } from '../journal/events.ts';
import type { RefusalRecord } from '../refusal.ts';
import type { ToolResult } from '../servers/connection.ts';

/** A larger result stays in the store until somebody asks for it. */
const KEPT_RESULT_BYTES = 4096;
const CALL_BYTES = 600;
/** How often a wait for a call in another process looks at the store. */
const POLL_MS = 100;

export interface Call {
  journalId: string;
  /** The `seq` of its first `call.started`. */
  seq: number;
  /** Its latest `call.started`. */
  start: EventData['call.started'];
  actor: string;
  startedAt: number;
  status: 'running' | EndStatus;
  /** The `seq` and time of its latest `call.finished`. */
  end?: { seq: number; at: number; hasResult: boolean };
  /** Absent when it is large: see `loadResults`. */
  result?: ToolResult;
  refusal?: RefusalRecord;
}

/** Whether a call ran, is running or may have run. */
export function mayHaveRun({ status }: Call): boolean {
  return status !== 'failed' && status !== 'degraded';
}

/** Whether a call is a write that changed something, or may have. */
export function stands(call: Call): boolean {
  return call.start.effect === 'write' && mayHaveRun(call) && call.status !== 'error';
}

/** The fold of `call.*` events, indexed so that no check has to go through a long history. Lists are oldest first. */
export class CallLog {
  readonly all: Call[] = [];
  readonly running = new Set<Call>();
  readonly unknown = new Set<Call>();
  /** Goes up whenever a write starts or ends. */
  writeEpoch = 0;
  bytes = 0;
  readonly #byId = new Groups(this.all, ({ start }) => start.tool_call_id);
  readonly #byPrint = new Groups(this.all, ({ start }) => start.print);
  readonly #byTool = new Groups(this.all, ({ start }) => start.tool);
  #nextEnd: { ended: Promise<unknown>; wake?: () => void } | undefined;

  /** It is asked about calls that are under way, and those are near the end. */
  at(journalId: string, seq: number): Call | undefined {
    return this.all.findLast((call) => call.seq === seq && call.journalId === journalId);
  }

  withId(id: string): Call | undefined {
    return this.#byId.get(id).at(-1);
  }

  withPrint(print: string): readonly Call[] {
    return this.#byPrint.get(print);
  }

  ofTool(tool: string): readonly Call[] {
    return this.#byTool.get(tool);
  }

  /** For an `Again`: resolves when a call here ends, or when it is time to ask the store. */
  nextEnd(): Promise<unknown> {
    if (this.#nextEnd) return this.#nextEnd.ended;
    let wake: (() => void) | undefined;
    const ended = new Promise((resolve) => {
      const timer = setTimeout(resolve, POLL_MS, 'refresh');
      wake = () => resolve(clearTimeout(timer));
    }).finally(() => (this.#nextEnd = undefined));
    this.#nextEnd = { ended, wake };
    return ended;
  }

  apply(event: JournalEvent, bytes: number): void {
    if (event.type === 'call.started') this.#started(event, bytes);
    else if (event.type === 'call.finished') this.#finished(event, bytes);
  }

  #started({ journalId, seq, at, actor, data }: EventOf<'call.started'>, bytes: number): void {
    let call = data.resends === undefined ? undefined : this.at(journalId, data.resends);
    if (call) Object.assign(call, { start: data, startedAt: at, status: 'running' });
    else {
      call = {
        journalId,
        seq,
        start: data,
        actor,
        startedAt: at,
        status: 'running',
        end: undefined,
        result: undefined,
        refusal: undefined,
      };
      this.all.push(call);
      this.bytes += CALL_BYTES + bytes;
    }
    this.unknown.delete(call);
    this.running.add(call);
    if (data.effect === 'write') this.writeEpoch++;
  }

  #finished({ journalId, seq, at, data }: EventOf<'call.finished'>, bytes: number): void {
    const call = this.at(journalId, data.call);
    if (!call) return;
    const kept = bytes <= KEPT_RESULT_BYTES;
    call.status = data.status;
    call.end = { seq, at, hasResult: data.result !== undefined };
    call.result = kept ? data.result : undefined;
    call.refusal = data.refusal;
    if (kept) this.bytes += bytes;
    this.running.delete(call);
    if (data.status === 'unknown') this.unknown.add(call);
    else this.unknown.delete(call);
    if (call.start.effect === 'write') this.writeEpoch++;
    this.#nextEnd?.wake?.();
  }
}
