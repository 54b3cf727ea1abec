import { Aliases } from '../../infra/masking/aliases.ts';
import { ownerIn } from './actors.ts';
import { ApprovalsState } from './approvals.ts';
import { CallsState } from './calls.ts';
import type { JournalEvent } from './events.ts';
import { isProblem } from './problems.ts';
import { RunsState } from './runs.ts';
import { Task } from './task.ts';
import { TaskUsage } from './usage.ts';

/** Everything that is known about a journal: a fold over its events. A call outside any task has no `task`. */
export class State {
  readonly id: string;
  readonly calls = new CallsState();
  readonly approvals = new ApprovalsState();
  readonly effort = new TaskUsage();
  task: Task | undefined;
  /** The key behind the first event, and when that was. Absent while the journal is empty. */
  origin: { owner: string; actor: string; at: number; userId?: string } | undefined;
  /** Absent until a model has been shown a mask. */
  aliases: Aliases | undefined;
  /** An erased journal has no task and no origin, and so is nobody's to act in. */
  erased = false;
  seq = 0;
  problems = 0;
  #bytes = 0;
  #runs: RunsState | undefined;

  constructor(id: string) {
    this.id = id;
  }

  get runs(): RunsState {
    return (this.#runs ??= new RunsState());
  }

  get hasRuns(): boolean {
    return this.#runs !== undefined;
  }

  /** Roughly the memory that it holds. */
  get bytes(): number {
    return this.#bytes + this.calls.bytes;
  }

  apply(event: JournalEvent, bytes: number): void {
    this.seq = event.seq;
    if (isProblem(event)) this.problems++;
    if (event.type === 'journal.erased') return this.#erase();
    if (!this.origin) {
      const userId = 'user_id' in event.data && typeof event.data.user_id === 'string' ? event.data.user_id : undefined;
      this.origin = { owner: ownerIn(event.actor), actor: event.actor, at: event.at, userId };
    }
    if (event.type.startsWith('call.') && event.type !== 'call.refused') return this.calls.apply(event, bytes);
    if (event.type === 'masks.added')
      for (const alias of event.data.aliases) (this.aliases ??= new Aliases()).add(alias);
    if (event.type === 'task.opened') this.task = new Task(event);
    else this.task?.apply(event);
    this.approvals.apply(event);
    this.effort.apply(event);
    if ('run_id' in event.data) this.runs.apply(event);
    if (event.type.startsWith('approval.') || event.type.startsWith('run.'))
      this.task?.setWaiting(this.approvals.open.size > 0 || !!this.#runs?.interrupted, event.at);
    if (event.type !== 'call.refused' && !event.type.endsWith('.requested')) this.#bytes += bytes;
  }

  #erase(): void {
    this.erased = true;
    this.task = this.origin = this.aliases = this.#runs = undefined;
  }
}
